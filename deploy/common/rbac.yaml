# Providers outside Cluster API's usual groups give Drover access to their kinds with a ClusterRole
# that carries the label below, as they do for Cluster API.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-providers
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        cluster.x-k8s.io/aggregate-to-manager: "true"
    - matchLabels:
        drover.dev/aggregate-to-providers: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-provider-groups
  labels:
    drover.dev/aggregate-to-providers: "true"
rules:
  - apiGroups: [bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [get, list, watch, create, update, patch, delete]
---
# The controllers hold the lease of Cluster API's manager, in a namespace that may not exist yet.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-capi-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [controller-leader-election-capi]
    verbs: [get, update]
  # RBAC cannot narrow a create to one name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-capi-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-capi-lease}
subjects:
  - {kind: ServiceAccount, name: drover-machine, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-deployment, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-pool, namespace: drover-system}
  - {kind: ServiceAccount, name: drover-health, namespace: drover-system}
