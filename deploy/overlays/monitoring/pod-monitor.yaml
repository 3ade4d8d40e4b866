apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: drover, namespace: drover-system}
spec:
  # Each service becomes a job: drover-limiter, drover-machine and so on.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {app.kubernetes.io/part-of: drover}
  podMetricsEndpoints:
    - port: metrics
