apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-sim
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: drover-sim}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover-sim}
    spec:
      serviceAccountName: drover-sim
      containers:
        - name: manager
          image: localhost/drover-sim-provider:0.1.0
          args: [--leader-elect]
          resources:
            requests: {cpu: 50m, memory: 32Mi}
