apiVersion: v1
kind: ServiceAccount
metadata: {name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-webhook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-webhook}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-limiter}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-limiter}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-machine}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-machine}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-deployment}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-deployment}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-pool}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-pool}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-health}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-health}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-providers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-providers}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-provider-editor}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-provider-editor}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-provider-creator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-provider-creator}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: drover-manager-capi-lease}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: drover-capi-lease}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
---
# For its leases.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: drover-manager, namespace: drover-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: drover-machine}
subjects:
  - {kind: ServiceAccount, name: drover-manager, namespace: drover-system}
