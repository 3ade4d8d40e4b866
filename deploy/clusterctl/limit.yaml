apiVersion: drover.dev/v1alpha1
kind: ProvisioningLimit
metadata:
  name: default
spec:
  maxInFlight: ${PROVISIONING_LIMIT:=20}
