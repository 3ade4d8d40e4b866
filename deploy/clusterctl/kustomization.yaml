# The source of core-components.yaml: see `just components`. clusterctl keeps CRDs when it deletes a provider.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crds
  - ../overlays/default
  - limit.yaml
