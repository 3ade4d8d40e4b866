apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-health
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: drover-health}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover-health}
    spec:
      serviceAccountName: drover-health
      containers:
        - name: manager
          image: localhost/drover-health-controller:0.2.0
          args: [--leader-elect]
          resources:
            requests: {cpu: 20m, memory: 48Mi}
