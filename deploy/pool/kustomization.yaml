apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: drover-pool}
resources:
  - rbac.yaml
  - deployment.yaml
components:
  - ../components/service
  - ../components/calls-limiter
