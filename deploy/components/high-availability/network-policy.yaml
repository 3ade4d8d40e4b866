# Only Pods labelled as its clients reach the limiter's gRPC port. Give a cooperating provider's Pods that label.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: drover-limiter, namespace: drover-system}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: drover-limiter}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {drover.dev/limiter-client: "true"}
      ports: [{port: grpc}]
    - ports: [{port: health}, {port: metrics}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: drover-manager, namespace: drover-system}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: drover-manager}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {drover.dev/limiter-client: "true"}
      ports: [{port: grpc}]
    - ports: [{port: health}, {port: metrics}, {port: webhook}]
