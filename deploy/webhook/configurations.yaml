# The match conditions spare the API server calls that could change nothing. They also keep
# finalizers and owner references editable while the webhook is down.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: drover
  labels:
    app.kubernetes.io/part-of: drover
webhooks:
  - name: machines.default.drover.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: drover-webhook, namespace: drover-system, path: /default}
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [machines]
    matchConditions:
      - name: spec-or-labels-changed
        expression: >-
          oldObject == null ||
          object.?spec.orValue({}) != oldObject.?spec.orValue({}) ||
          object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})
      # One line for each default in crates/webhook/src/rules/machine.rs.
      - name: lacks-a-default
        expression: >-
          object.metadata.?labels[?'cluster.x-k8s.io/cluster-name'].orValue('') != object.?spec.?clusterName.orValue('') ||
          !string(object.?spec.?version.orValue('v')).startsWith('v') ||
          !object.?spec.?deletion.?nodeDeletionTimeoutSeconds.hasValue()
  - name: others.default.drover.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: drover-webhook, namespace: drover-system, path: /default}
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [clusters, machinedeployments, machinehealthchecks, machinepools, machinesets]
      - apiGroups: [addons.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [clusterresourcesets]
    matchConditions:
      - name: spec-labels-or-annotations-changed
        expression: >-
          object == null ||
          oldObject == null ||
          object.?spec.orValue({}) != oldObject.?spec.orValue({}) ||
          object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) ||
          object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: drover
  labels:
    app.kubernetes.io/part-of: drover
webhooks:
  - name: machines.validate.drover.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: drover-webhook, namespace: drover-system, path: /validate}
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [machines]
    matchConditions:
      # No rule reads a Machine's annotations.
      - name: spec-or-labels-changed
        expression: >-
          oldObject == null ||
          object.?spec.orValue({}) != oldObject.?spec.orValue({}) ||
          object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({})
  - name: others.validate.drover.dev
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: drover-webhook, namespace: drover-system, path: /validate}
    failurePolicy: Fail
    matchPolicy: Equivalent
    sideEffects: None
    rules:
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [clusters, machinedeployments, machinedrainrules, machinehealthchecks, machinepools, machinesets]
      - apiGroups: [cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE, DELETE]
        resources: [clusterclasses]
      - apiGroups: [addons.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [clusterresourcesetbindings, clusterresourcesets]
      - apiGroups: [ipam.cluster.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [ipaddressclaims, ipaddresses]
    matchConditions:
      - name: spec-labels-or-annotations-changed
        expression: >-
          object == null ||
          oldObject == null ||
          object.?spec.orValue({}) != oldObject.?spec.orValue({}) ||
          object.metadata.?labels.orValue({}) != oldObject.metadata.?labels.orValue({}) ||
          object.metadata.?annotations.orValue({}) != oldObject.metadata.?annotations.orValue({})
