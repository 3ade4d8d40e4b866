# Two replicas of every service on different Nodes, and a network policy for the limiter.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - disruption-budgets.yaml
  - network-policy.yaml
patches:
  - target: {kind: Deployment}
    path: replicas.yaml
