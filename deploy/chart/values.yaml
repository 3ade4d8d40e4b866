image:
  # Replaces the release's registry.
  registry: ""
  # Replaces the release's version.
  tag: ""
  pullSecrets: []

# The CRDs are upgraded with the chart, and are kept when it is removed.
crds: true

# One Deployment, `manager`, in place of the six services.
combined: false

# The kustomize components of the same names.
highAvailability: false
monitoring: false
openshift: false
simulation: false

# For every service.
extraArgs: []
env: []
nodeSelector: {}
tolerations: []

# extraArgs, env and resources for one service, such as `machine: {resources: {requests: {memory: 256Mi}}}`.
services: {}
