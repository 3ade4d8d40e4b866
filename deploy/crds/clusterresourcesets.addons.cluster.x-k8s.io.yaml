# Generated from crates/api by `cargo run -p drover-xtask -- crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: drover
    cluster.x-k8s.io/provider: cluster-api
    clusterctl.cluster.x-k8s.io: ""
  name: clusterresourcesets.addons.cluster.x-k8s.io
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
    kind: ClusterResourceSet
    listKind: ClusterResourceSetList
    plural: clusterresourcesets
    singular: clusterresourceset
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
        description: >-
          Manifests, such as a network plugin's, to apply to every Cluster that a
          selector matches.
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
            description: What is applied, where, and how often.
            properties:
              clusterSelector:
                description: Which Clusters in the namespace get the manifests. Cannot be empty or changed.
                properties:
                  matchExpressions:
                    description: Tests that must all pass.
                    items:
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all be present with these values.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              resources:
                description: Where the manifests are.
                items:
                  description: A ConfigMap or Secret, in the same namespace, whose values are manifests.
                  properties:
                    kind:
                      description: Its kind. A Secret must be of type `addons.cluster.x-k8s.io/resource-set`.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    name:
                      description: Its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  - kind
                  type: object
                maxItems: 100
                type: array
              strategy:
                description: >-
                  ApplyOnce, the default, never applies a source twice. Reconcile applies it
                  again when it changes. Cannot be changed.
                enum:
                - ApplyOnce
                - Reconcile
                type: string
            required:
            - clusterSelector
            type: object
          status:
            description: What has been observed of a ClusterResourceSet.
            properties:
              conditions:
                description: The conditions that v1beta1 clients see.
                items:
                  description: A condition in the shape of the v1beta1 API.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: Why, as one word in CamelCase.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: "How serious a False status is: Error, Warning or Info."
                      maxLength: 32
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The aspect that is described.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - type
                  - status
                  - lastTransitionTime
                  type: object
                type: array
              observedGeneration:
                description: The latest generation that was reconciled without an error.
                format: int64
                type: integer
              v1beta2:
                properties:
                  conditions:
                    description: The set's conditions.
                    items:
                      description: One aspect of an object's state.
                      properties:
                        lastTransitionTime:
                          description: When the status last changed.
                          format: date-time
                          type: string
                        message:
                          description: Why, for people. May be empty.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: The generation of the object that this condition is about.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: Why, as one word in CamelCase that programs can rely on.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: Whether it holds.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: The aspect that is described.
                          maxLength: 316
                          pattern: >-
                            ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="ResourcesApplied")].status
      name: Applied
      type: string
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          Manifests, such as a network plugin's, to apply to every Cluster that a
          selector matches.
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
            description: What is applied, where, and how often.
            properties:
              clusterSelector:
                description: Which Clusters in the namespace get the manifests. Cannot be empty or changed.
                properties:
                  matchExpressions:
                    description: Tests that must all pass.
                    items:
                      properties:
                        key:
                          description: The label to test.
                          type: string
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                        values:
                          description: The values for In and NotIn.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Labels that must all be present with these values.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              resources:
                description: Where the manifests are.
                items:
                  description: A ConfigMap or Secret, in the same namespace, whose values are manifests.
                  properties:
                    kind:
                      description: Its kind. A Secret must be of type `addons.cluster.x-k8s.io/resource-set`.
                      enum:
                      - Secret
                      - ConfigMap
                      type: string
                    name:
                      description: Its name.
                      maxLength: 253
                      minLength: 1
                      type: string
                  required:
                  - name
                  - kind
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              strategy:
                description: >-
                  ApplyOnce, the default, never applies a source twice. Reconcile applies it
                  again when it changes. Cannot be changed.
                enum:
                - ApplyOnce
                - Reconcile
                type: string
            required:
            - clusterSelector
            - resources
            type: object
          status:
            description: What has been observed of a ClusterResourceSet.
            minProperties: 1
            properties:
              conditions:
                description: The set's conditions.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: Why, for people. May be empty.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the object that this condition is about.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: Why, as one word in CamelCase that programs can rely on.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect that is described.
                      maxLength: 316
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              deprecated:
                description: Status that only older API versions show.
                properties:
                  v1beta1:
                    description: What v1beta1 clients see.
                    properties:
                      conditions:
                        description: The conditions that v1beta1 clients see.
                        items:
                          description: A condition in the shape of the v1beta1 API.
                          properties:
                            lastTransitionTime:
                              description: When the status last changed.
                              format: date-time
                              type: string
                            message:
                              description: Why, for people.
                              maxLength: 10240
                              minLength: 1
                              type: string
                            reason:
                              description: Why, as one word in CamelCase.
                              maxLength: 256
                              minLength: 1
                              type: string
                            severity:
                              description: "How serious a False status is: Error, Warning or Info."
                              maxLength: 32
                              type: string
                            status:
                              description: True, False or Unknown.
                              type: string
                            type:
                              description: The aspect that is described.
                              maxLength: 256
                              minLength: 1
                              type: string
                          required:
                          - type
                          - status
                          - lastTransitionTime
                          type: object
                        type: array
                    type: object
                type: object
              observedGeneration:
                description: The latest generation that was reconciled without an error.
                format: int64
                minimum: 1
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
