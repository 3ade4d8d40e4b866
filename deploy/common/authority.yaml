# A private authority signs the webhook's and the limiter's certificates, so that callers keep trusting
# them when they are renewed.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drover-self-signed
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: drover-ca
spec:
  isCA: true
  commonName: drover-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  secretName: drover-ca
  issuerRef: {kind: Issuer, name: drover-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: drover-ca
spec:
  ca: {secretName: drover-ca}
