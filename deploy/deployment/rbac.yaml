apiVersion: v1
kind: ServiceAccount
metadata: {name: drover-deployment, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: drover-deployment}
rules:
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments]
    verbs: [get, list, watch, patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinesets, machines]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments/status, machinesets/status, machines/status]
    verbs: [patch]
  # Under a limit, a health check's back-off delays a set's replacements.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinehealthchecks]
    verbs: [list, watch]
  # For managed topologies.
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, clusterclasses]
    verbs: [get, list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [clusters, clusters/status, clusterclasses/status]
    verbs: [patch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments, machinehealthchecks, machinepools]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [runtime.cluster.x-k8s.io]
    resources: [extensionconfigs]
    verbs: [list, watch]
  # To set blockOwnerDeletion where the API server checks owner references.
  - apiGroups: [cluster.x-k8s.io]
    resources: [machinedeployments/finalizers, machinesets/finalizers]
    verbs: [update]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # To tell which limits select a MachineSet, and to reserve slots under them.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [drover.dev]
    resources: [provisioninglimits]
    verbs: [list, watch]
  - apiGroups: [drover.dev]
    resources: [grants]
    verbs: [acquire]
  - apiGroups: [drover.dev]
    resources: [disruptionpolicies]
    verbs: [get, list, watch]
  - apiGroups: [drover.dev]
    resources: [disruptionpolicies/status]
    verbs: [patch]
  # A topology's first objects belong to a Lease until their Cluster adopts them.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-deployment}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-deployment}
subjects:
  - {kind: ServiceAccount, name: drover-deployment, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-deployment-providers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-providers}
subjects:
  - {kind: ServiceAccount, name: drover-deployment, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: drover-deployment, namespace: drover-system}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: drover-deployment, namespace: drover-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: drover-deployment}
subjects:
  - {kind: ServiceAccount, name: drover-deployment, namespace: drover-system}
