# Gives a Deployment the limiter's address, its authority, and a token that only the limiter accepts.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment}
    path: deployment.yaml
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--limiter-url=https://drover-limiter:9090"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--limiter-ca-file=/run/limiter/ca.crt"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--limiter-token-file=/run/limiter/token"}
