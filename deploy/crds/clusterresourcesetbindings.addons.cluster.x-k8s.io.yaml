# Generated from crates/api by `cargo run -p drover-xtask -- crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: drover
    cluster.x-k8s.io/provider: cluster-api
    clusterctl.cluster.x-k8s.io: ""
  name: clusterresourcesetbindings.addons.cluster.x-k8s.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: drover-webhook
          namespace: drover-system
          path: /convert
      conversionReviewVersions:
      - v1
  group: addons.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: ClusterResourceSetBinding
    listKind: ClusterResourceSetBindingList
    plural: clusterresourcesetbindings
    singular: clusterresourcesetbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The record of what ClusterResourceSets have applied to one Cluster.
        properties:
          apiVersion:
            description: The group and version of this object's schema.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What has been applied to a Cluster.
            properties:
              bindings:
                description: One entry for each set.
                items:
                  description: What one set has applied.
                  properties:
                    clusterResourceSetName:
                      description: The set's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resources:
                      description: One entry for each of its sources.
                      items:
                        description: The last attempt to apply one source.
                        properties:
                          applied:
                            description: Whether it succeeded.
                            type: boolean
                          hash:
                            description: A hash of its content at the time.
                            maxLength: 256
                            minLength: 1
                            type: string
                          kind:
                            description: The source's kind.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          lastAppliedTime:
                            description: When the attempt was made.
                            format: date-time
                            type: string
                          name:
                            description: The source's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - kind
                        - applied
                        type: object
                      maxItems: 100
                      type: array
                  required:
                  - clusterResourceSetName
                  type: object
                maxItems: 100
                type: array
              clusterName:
                description: The Cluster, in the same namespace. Cannot be changed.
                maxLength: 63
                minLength: 1
                type: string
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The record of what ClusterResourceSets have applied to one Cluster.
        properties:
          apiVersion:
            description: The group and version of this object's schema.
            type: string
          kind:
            description: The kind of this object.
            type: string
          metadata:
            type: object
          spec:
            description: What has been applied to a Cluster.
            properties:
              bindings:
                description: One entry for each set.
                items:
                  description: What one set has applied.
                  properties:
                    clusterResourceSetName:
                      description: The set's name.
                      maxLength: 253
                      minLength: 1
                      type: string
                    resources:
                      description: One entry for each of its sources.
                      items:
                        description: The last attempt to apply one source.
                        properties:
                          applied:
                            description: Whether it succeeded.
                            type: boolean
                          hash:
                            description: A hash of its content at the time.
                            maxLength: 256
                            minLength: 1
                            type: string
                          kind:
                            description: The source's kind.
                            enum:
                            - Secret
                            - ConfigMap
                            type: string
                          lastAppliedTime:
                            description: When the attempt was made.
                            format: date-time
                            type: string
                          name:
                            description: The source's name.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - kind
                        - applied
                        type: object
                      maxItems: 100
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - clusterResourceSetName
                  type: object
                maxItems: 100
                type: array
                x-kubernetes-list-type: atomic
              clusterName:
                description: The Cluster, in the same namespace. Cannot be changed.
                maxLength: 63
                minLength: 1
                type: string
            required:
            - clusterName
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
