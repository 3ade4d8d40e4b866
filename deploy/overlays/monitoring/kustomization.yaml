# The default, with scraping and alerts for the Prometheus operator and a dashboard for Grafana's sidecar.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../default
  - pod-monitor.yaml
  - alerts.yaml
configMapGenerator:
  - name: drover-dashboard
    namespace: drover-system
    files: [drover.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
