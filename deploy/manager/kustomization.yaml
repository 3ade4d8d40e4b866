# Needs the roles of the six services. ../overlays/combined has them.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: drover-manager}
resources:
  - rbac.yaml
  - deployment.yaml
components:
  - ../components/service
  - ../components/calls-limiter
