apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-caller
spec:
  template:
    metadata:
      labels:
        drover.dev/limiter-client: "true"
    spec:
      containers:
        - name: manager
          volumeMounts:
            - {name: limiter, mountPath: /run/limiter, readOnly: true}
      volumes:
        - name: limiter
          projected:
            sources:
              - serviceAccountToken: {path: token, audience: drover-limiter, expirationSeconds: 3600}
              # Optional, so that the service runs without cert-manager as long as no limit exists.
              - secret:
                  name: drover-ca
                  optional: true
                  items: [{key: ca.crt, path: ca.crt}]
