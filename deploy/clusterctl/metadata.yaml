apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 1, minor: 14, contract: v1beta2}
  - {major: 1, minor: 13, contract: v1beta2}
