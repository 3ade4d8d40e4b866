apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: drover-webhook}
resources:
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - configurations.yaml
components:
  - ../components/service
patches:
  - target: {group: admissionregistration.k8s.io}
    patch: |
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata:
        name: every-configuration
        annotations: {cert-manager.io/inject-ca-from: drover-system/drover-webhook}
