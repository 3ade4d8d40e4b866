apiVersion: v1
kind: Service
metadata:
  name: drover-limiter
spec:
  selector: {app.kubernetes.io/name: drover-limiter}
  ports:
    - {name: grpc, port: 9090, targetPort: grpc}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drover-limiter
spec:
  dnsNames:
    - drover-limiter
    - drover-limiter.drover-system.svc
    - drover-limiter.drover-system.svc.cluster.local
  privateKey: {algorithm: ECDSA, encoding: PKCS8}
  secretName: drover-limiter-tls
  issuerRef: {kind: Issuer, name: drover-ca}
