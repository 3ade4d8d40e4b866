apiVersion: apps/v1
kind: Deployment
metadata:
  name: drover-manager
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: drover-manager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drover-manager}
    spec:
      serviceAccountName: drover-manager
      containers:
        - name: manager
          image: localhost/drover-manager:0.2.0
          args:
            - --leader-elect
            - --webhook-addr=:9443
            - --webhook-cert-dir=/run/webhook-tls
            - --grpc-addr=:9090
            - --tls-cert-dir=/run/limiter-tls
            - --publish-ca-file=/run/limiter-tls/ca.crt
          resources:
            requests: {cpu: 100m, memory: 80Mi}
          ports:
            - {name: webhook, containerPort: 9443}
            - {name: grpc, containerPort: 9090}
          volumeMounts:
            - {name: webhook-tls, mountPath: /run/webhook-tls, readOnly: true}
            - {name: limiter-tls, mountPath: /run/limiter-tls, readOnly: true}
      volumes:
        - name: webhook-tls
          secret: {secretName: drover-webhook-tls}
        - name: limiter-tls
          secret: {secretName: drover-limiter-tls}
