# A simulation: these kinds create nothing real.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: simconfigs.bootstrap.sim.drover.dev
  labels: {app.kubernetes.io/part-of: drover, cluster.x-k8s.io/v1beta2: v1alpha1}
spec:
  group: bootstrap.sim.drover.dev
  names: {kind: SimConfig, plural: simconfigs, categories: [cluster-api]}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Secret, type: string, jsonPath: .status.dataSecretName}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Simulated bootstrap data.
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              properties:
                delaySeconds: {type: number, minimum: 0, description: Until its data is ready.}
                neverReady: {type: boolean, description: Produces no data while set.}
                settings: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Free-form values that the simulator ignores.}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: simconfigtemplates.bootstrap.sim.drover.dev
  labels: {app.kubernetes.io/part-of: drover, cluster.x-k8s.io/v1beta2: v1alpha1}
spec:
  group: bootstrap.sim.drover.dev
  names: {kind: SimConfigTemplate, plural: simconfigtemplates, categories: [cluster-api]}
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A simulation. What a SimConfig is made from.
          type: object
          properties:
            spec:
              type: object
              properties:
                template:
                  type: object
                  properties:
                    metadata:
                      type: object
                      properties:
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    spec:
                      type: object
                      properties:
                        delaySeconds: {type: number, minimum: 0}
                        neverReady: {type: boolean}
                        settings: {type: object, x-kubernetes-preserve-unknown-fields: true}
