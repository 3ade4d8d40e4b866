# Generated from crates/api by `cargo run -p drover-xtask -- crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: drover
    cluster.x-k8s.io/provider: cluster-api
    clusterctl.cluster.x-k8s.io: ""
  name: machinedrainrules.cluster.x-k8s.io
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
  group: cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: MachineDrainRule
    listKind: MachineDrainRuleList
    plural: machinedrainrules
    singular: machinedrainrule
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.drain.behavior
      name: Behavior
      type: string
    - jsonPath: .spec.drain.order
      name: Order
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Says whether and when certain Pods are evicted while a Machine's Node is
          drained. Of the rules that match a Pod, the first by name applies.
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
            description: Which Pods a drain rule is for, and what happens to them.
            properties:
              drain:
                description: What happens to the Pods.
                properties:
                  behavior:
                    description: >-
                      Drain evicts the Pod, Skip ignores it, and WaitCompleted waits for it to end by
                      itself.
                    enum:
                    - Drain
                    - Skip
                    - WaitCompleted
                    type: string
                  order:
                    description: >-
                      Pods are evicted once all with a lower order are gone. Defaults to 0. Only for
                      Drain.
                    format: int32
                    type: integer
                required:
                - behavior
                type: object
              machines:
                description: >-
                  The rule is for Machines in its namespace that match any entry, or for all if
                  there is none.
                items:
                  description: >-
                    Machines that match both selectors. A selector that is left out matches
                    everything.
                  minProperties: 1
                  properties:
                    clusterSelector:
                      description: Tests the labels of the Machine's Cluster.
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
                    selector:
                      description: Tests the Machine's labels.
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
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an entry is listed twice
                  rule: self.all(x, self.exists_one(y, x == y))
              pods:
                description: The rule is for Pods that match any entry, or for all if there is none.
                items:
                  description: Pods that match both selectors. A selector that is left out matches everything.
                  minProperties: 1
                  properties:
                    namespaceSelector:
                      description: Tests the labels of the Pod's namespace.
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
                    selector:
                      description: Tests the Pod's labels.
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
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an entry is listed twice
                  rule: self.all(x, self.exists_one(y, x == y))
            required:
            - drain
            type: object
        required:
        - spec
        - metadata
        type: object
    served: true
    storage: false
    subresources: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.drain.behavior
      name: Behavior
      type: string
    - jsonPath: .spec.drain.order
      name: Order
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          Says whether and when certain Pods are evicted while a Machine's Node is
          drained. Of the rules that match a Pod, the first by name applies.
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
            description: Which Pods a drain rule is for, and what happens to them.
            properties:
              drain:
                description: What happens to the Pods.
                properties:
                  behavior:
                    description: >-
                      Drain evicts the Pod, Skip ignores it, and WaitCompleted waits for it to end by
                      itself.
                    enum:
                    - Drain
                    - Skip
                    - WaitCompleted
                    type: string
                  order:
                    description: >-
                      Pods are evicted once all with a lower order are gone. Defaults to 0. Only for
                      Drain.
                    format: int32
                    type: integer
                required:
                - behavior
                type: object
              machines:
                description: >-
                  The rule is for Machines in its namespace that match any entry, or for all if
                  there is none.
                items:
                  description: >-
                    Machines that match both selectors. A selector that is left out matches
                    everything.
                  minProperties: 1
                  properties:
                    clusterSelector:
                      description: Tests the labels of the Machine's Cluster.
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
                    selector:
                      description: Tests the Machine's labels.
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
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an entry is listed twice
                  rule: self.all(x, self.exists_one(y, x == y))
              pods:
                description: The rule is for Pods that match any entry, or for all if there is none.
                items:
                  description: Pods that match both selectors. A selector that is left out matches everything.
                  minProperties: 1
                  properties:
                    namespaceSelector:
                      description: Tests the labels of the Pod's namespace.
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
                    selector:
                      description: Tests the Pod's labels.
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
                  type: object
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: an entry is listed twice
                  rule: self.all(x, self.exists_one(y, x == y))
            required:
            - drain
            type: object
        required:
        - spec
        - metadata
        type: object
    served: true
    storage: true
    subresources: {}
