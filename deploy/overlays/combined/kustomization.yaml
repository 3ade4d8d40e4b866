# The default, with one Deployment in place of its six.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - ../../manager
patches:
  - target: {kind: Deployment, labelSelector: app.kubernetes.io/name!=drover-manager}
    patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: every-separate-service}
  - target: {kind: Service}
    patch: |
      - {op: replace, path: /spec/selector, value: {app.kubernetes.io/name: drover-manager}}
