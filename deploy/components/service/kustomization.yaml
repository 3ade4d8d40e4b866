# What every service's Deployment has: probes, ports and a locked-down security context.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
namespace: drover-system
labels:
  - pairs: {app.kubernetes.io/part-of: drover}
    includeTemplates: true
patches:
  - target: {kind: Deployment}
    path: deployment.yaml
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--health-addr=:9440"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--diagnostics-addr=:8080"}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--logging-format=json"}
