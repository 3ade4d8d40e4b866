# Every service has the API server check who asks for its metrics, and the limiter who calls it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-auth-delegator
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
  - {kind: ServiceAccount, name: drover-webhook, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-limiter, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-machine, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-deployment, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-pool, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-health, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-openshift-health, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-sim, namespace: drover-system}
---
# Bind this to whatever scrapes the services.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
