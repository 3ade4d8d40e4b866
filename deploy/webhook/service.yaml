apiVersion: v1
kind: Service
metadata:
  name: drover-webhook
spec:
  selector: {app.kubernetes.io/name: drover-webhook}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drover-webhook
spec:
  dnsNames:
    - drover-webhook.drover-system.svc
    - drover-webhook.drover-system.svc.cluster.local
  privateKey: {algorithm: ECDSA, encoding: PKCS8}
  secretName: drover-webhook-tls
  issuerRef: {kind: Issuer, name: drover-ca}
