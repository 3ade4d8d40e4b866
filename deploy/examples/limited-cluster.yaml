# A simulated cluster whose 30 workers start five at a time. `drover demo` applies this file.
apiVersion: drover.dev/v1alpha1
kind: ProvisioningLimit
metadata:
  name: demo
spec:
  maxInFlight: 5
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  infrastructureRef: {apiGroup: infrastructure.sim.drover.dev, kind: SimCluster, name: demo}
  controlPlaneRef: {apiGroup: controlplane.sim.drover.dev, kind: SimControlPlane, name: demo}
---
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimCluster
metadata:
  name: demo
spec: {}
---
# A hosted control plane: it has no Machines of its own.
apiVersion: controlplane.sim.drover.dev/v1alpha1
kind: SimControlPlane
metadata:
  name: demo
spec:
  version: v1.34.3
---
apiVersion: infrastructure.sim.drover.dev/v1alpha1
kind: SimMachineTemplate
metadata:
  name: demo-workers
spec:
  template:
    spec:
      provisionSeconds: 1.5
      joinSeconds: 0.5
---
apiVersion: bootstrap.sim.drover.dev/v1alpha1
kind: SimConfigTemplate
metadata:
  name: demo-workers
spec:
  template:
    spec: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
spec:
  clusterName: demo
  replicas: 30
  selector: {}
  template:
    spec:
      clusterName: demo
      version: v1.34.3
      bootstrap:
        configRef: {apiGroup: bootstrap.sim.drover.dev, kind: SimConfigTemplate, name: demo-workers}
      infrastructureRef: {apiGroup: infrastructure.sim.drover.dev, kind: SimMachineTemplate, name: demo-workers}
