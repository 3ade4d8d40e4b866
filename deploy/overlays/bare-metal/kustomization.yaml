# The default, with a limit on Metal3's Machines.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - limit.yaml
