apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-webhook, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-webhook}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-limiter, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-limiter}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-machine, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-machine}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-deployment, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-deployment}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-pool, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-pool}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-health, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-health}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-openshift-health, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-openshift-health}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: drover-manager, namespace: drover-system}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: drover-manager}
