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
