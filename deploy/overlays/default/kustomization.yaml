# Every service, once. The CRDs are in ../../crds, and no overlay includes them: deleting a CRD deletes servers.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../common
  - ../../webhook
  - ../../limiter
  - ../../machine
  - ../../deployment
  - ../../pool
  - ../../health
