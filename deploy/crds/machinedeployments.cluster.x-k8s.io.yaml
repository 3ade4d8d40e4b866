# Generated from crates/api by `cargo run -p drover-xtask -- crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: drover
    cluster.x-k8s.io/provider: cluster-api
    clusterctl.cluster.x-k8s.io: ""
  name: machinedeployments.cluster.x-k8s.io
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
    kind: MachineDeployment
    listKind: MachineDeploymentList
    plural: machinedeployments
    shortNames:
    - md
    singular: machinedeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      priority: 10
      type: integer
    - jsonPath: .status.replicas
      name: Replicas
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.updatedReplicas
      name: Updated
      type: integer
    - jsonPath: .status.unavailableReplicas
      name: Unavailable
      type: integer
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.template.spec.version
      name: Version
      type: string
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: >-
          Keeps a number of Machines in existence, and replaces them gradually when their
          template changes.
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
            description: What a MachineDeployment should be.
            properties:
              clusterName:
                description: >-
                  The Cluster, in the same namespace, that the deployment belongs to. Cannot be
                  changed.
                maxLength: 63
                minLength: 1
                type: string
              machineNamingStrategy:
                description: How new Machines are named.
                properties:
                  template:
                    description: >-
                      A Go template over `.cluster.name`, `.machineSet.name` and `.random`, which it
                      must use. Defaults to `{{ .machineSet.name }}-{{ .random }}`. A name over 63
                      characters is cut to 58 and given five random ones.
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
              minReadySeconds:
                description: How long the Machine must have been ready before it is available. Defaults to 0.
                format: int32
                type: integer
              paused:
                description: Holds rollouts. Scaling and in-place changes go on.
                type: boolean
              progressDeadlineSeconds:
                description: Accepted for compatibility, but neither used nor stored.
                format: int32
                type: integer
              replicas:
                description: >-
                  How many Machines to keep. Defaults to 1, or to a value between the
                  autoscaler's minimum and maximum if both are annotated.
                format: int32
                type: integer
              revisionHistoryLimit:
                description: Accepted for compatibility, but neither used nor stored.
                format: int32
                type: integer
              rolloutAfter:
                description: >-
                  Once this time has passed, Machines from before it are replaced even if nothing
                  changed.
                format: date-time
                type: string
              selector:
                description: >-
                  Which MachineSets and Machines belong to the deployment. Must match the
                  template's labels.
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
              strategy:
                description: How Machines are replaced. Defaults to a rolling update.
                properties:
                  remediation:
                    properties:
                      maxInFlight:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "How many may be in deletion at once: a number, or a percentage of `replicas` rounded up. Unset means no limit."
                        x-kubernetes-int-or-string: true
                    type: object
                  rollingUpdate:
                    description: The pace of a rolling update.
                    properties:
                      deletePolicy:
                        description: >-
                          The order among Machines that are neither marked for deletion nor unhealthy.
                          Defaults to Random.
                        enum:
                        - Random
                        - Newest
                        - Oldest
                        type: string
                      maxSurge:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "How many Machines may exist beyond `replicas`: a number, or a percentage rounded up. Defaults to 1."
                        x-kubernetes-int-or-string: true
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: "How far the available Machines may fall short of `replicas`: a number, or a percentage rounded down. Defaults to 0."
                        x-kubernetes-int-or-string: true
                    type: object
                  type:
                    description: >-
                      RollingUpdate replaces Machines a few at a time. OnDelete replaces only those
                      that someone deletes.
                    enum:
                    - RollingUpdate
                    - OnDelete
                    type: string
                type: object
              template:
                description: >-
                  What Machines are made from. A change of `version`, `bootstrap`,
                  `infrastructureRef` or `failureDomain` replaces them; other changes reach them in place.
                properties:
                  metadata:
                    description: Labels and annotations for each Machine. Changes reach existing Machines.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each Machine.
                    properties:
                      bootstrap:
                        description: Where the data comes from that turns the server into a Node.
                        properties:
                          configRef:
                            description: The bootstrap provider's object that produces the data.
                            properties:
                              apiVersion:
                                description: The object's group and version.
                                type: string
                              fieldPath:
                                description: Ignored when written.
                                type: string
                              kind:
                                description: The object's kind.
                                type: string
                              name:
                                description: The object's name.
                                type: string
                              namespace:
                                description: Ignored when written.
                                type: string
                              resourceVersion:
                                description: Ignored when written.
                                type: string
                              uid:
                                description: Ignored when written.
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          dataSecretName:
                            description: >-
                              The Secret that holds the data. Filled in from `configRef`, or given instead of
                              it. The empty string counts as given.
                            maxLength: 253
                            minLength: 0
                            type: string
                        type: object
                      clusterName:
                        description: >-
                          The Cluster, in the same namespace, that the Machine belongs to. Cannot be
                          changed.
                        maxLength: 63
                        minLength: 1
                        type: string
                      failureDomain:
                        description: Which of the Cluster's failure domains to place the server in.
                        maxLength: 256
                        minLength: 1
                        type: string
                      infrastructureRef:
                        description: The infrastructure provider's object for the server.
                        properties:
                          apiVersion:
                            description: The object's group and version.
                            type: string
                          fieldPath:
                            description: Ignored when written.
                            type: string
                          kind:
                            description: The object's kind.
                            type: string
                          name:
                            description: The object's name.
                            type: string
                          namespace:
                            description: Ignored when written.
                            type: string
                          resourceVersion:
                            description: Ignored when written.
                            type: string
                          uid:
                            description: Ignored when written.
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeDeletionTimeout:
                        description: >-
                          How long to keep trying to delete the Node. Defaults to 10; 0 means no limit.
                          Written with units, such as 90s or 1h30m.
                        type: string
                      nodeDrainTimeout:
                        description: >-
                          How long to drain the Node. Unset or 0 means no limit. Written with units, such
                          as 90s or 1h30m.
                        type: string
                      nodeVolumeDetachTimeout:
                        description: >-
                          How long to wait for the Node's volumes to detach. Unset or 0 means no limit.
                          Written with units, such as 90s or 1h30m.
                        type: string
                      providerID:
                        description: >-
                          The provider's identifier of the server, copied from its object. The Node with
                          the same identifier is this Machine's Node.
                        maxLength: 512
                        minLength: 1
                        type: string
                      readinessGates:
                        description: Further conditions of the Machine that its Ready condition waits for.
                        items:
                          description: >-
                            A further condition that must be good before an object counts as ready or
                            available.
                          properties:
                            conditionType:
                              description: The type of a condition on the same object.
                              maxLength: 316
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                            polarity:
                              description: Positive, the default, if True is the good status; Negative if False is.
                              enum:
                              - Positive
                              - Negative
                              type: string
                          required:
                          - conditionType
                          type: object
                        maxItems: 32
                        type: array
                        x-kubernetes-list-map-keys:
                        - conditionType
                        x-kubernetes-list-type: map
                      taints:
                        description: Taints to put on the Node. Taints that others put there are left alone.
                        items:
                          description: A taint for a Machine's Node.
                          properties:
                            effect:
                              description: What the taint does to Pods that do not tolerate it.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              type: string
                            propagation:
                              description: >-
                                Always keeps the taint on the Node for as long as it is listed.
                                OnInitialization sets it once, when the Node joins, for something else to remove.
                              enum:
                              - Always
                              - OnInitialization
                              type: string
                            value:
                              description: The taint's value.
                              maxLength: 63
                              minLength: 1
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                          required:
                          - key
                          - effect
                          - propagation
                          type: object
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      version:
                        description: The Kubernetes version to run, such as v1.34.3.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - clusterName
                    - bootstrap
                    - infrastructureRef
                    type: object
                type: object
            required:
            - clusterName
            - selector
            - template
            type: object
          status:
            description: What has been observed of a MachineDeployment.
            properties:
              availableReplicas:
                description: How many Machines have a Node that has been Ready for `minReadySeconds`.
                format: int32
                type: integer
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
              phase:
                description: What the deployment is doing, in one word.
                enum:
                - ScalingUp
                - ScalingDown
                - Running
                - Failed
                - Unknown
                type: string
              readyReplicas:
                description: How many Machines have a Ready Node.
                format: int32
                type: integer
              replicas:
                description: How many Machines exist, those being deleted included.
                format: int32
                type: integer
              selector:
                description: The selector as a string, for the scale subresource.
                maxLength: 4096
                minLength: 1
                type: string
              unavailableReplicas:
                description: How many more Machines should be available.
                format: int32
                type: integer
              updatedReplicas:
                description: How many Machines were made from the current template.
                format: int32
                type: integer
              v1beta2:
                properties:
                  availableReplicas:
                    description: How many Machines are Available.
                    format: int32
                    type: integer
                  conditions:
                    description: The deployment's conditions, summed up by Available.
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
                  readyReplicas:
                    description: How many Machines are Ready.
                    format: int32
                    type: integer
                  upToDateReplicas:
                    description: How many Machines are UpToDate.
                    format: int32
                    type: integer
                type: object
              versions:
                description: How many Machines run each Kubernetes version.
                items:
                  description: The number of Machines at one Kubernetes version.
                  properties:
                    replicas:
                      description: How many Machines run it.
                      format: int32
                      minimum: 1
                      type: integer
                    version:
                      description: The version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
            type: object
        type: object
    served: true
    storage: false
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterName
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .spec.replicas
      name: Desired
      type: integer
    - jsonPath: .status.replicas
      name: Current
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.availableReplicas
      name: Available
      type: integer
    - jsonPath: .status.upToDateReplicas
      name: Up-to-date
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 10
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.template.spec.version
      name: Version
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: >-
          Keeps a number of Machines in existence, and replaces them gradually when their
          template changes.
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
            description: What a MachineDeployment should be.
            properties:
              clusterName:
                description: >-
                  The Cluster, in the same namespace, that the deployment belongs to. Cannot be
                  changed.
                maxLength: 63
                minLength: 1
                type: string
              deletion:
                description: Which Machines go first when scaling down.
                minProperties: 1
                properties:
                  order:
                    description: >-
                      The order among Machines that are neither marked for deletion nor unhealthy.
                      Defaults to Random.
                    enum:
                    - Random
                    - Newest
                    - Oldest
                    type: string
                type: object
              machineNaming:
                description: How new Machines are named.
                minProperties: 1
                properties:
                  template:
                    description: >-
                      A Go template over `.cluster.name`, `.machineSet.name` and `.random`, which it
                      must use. Defaults to `{{ .machineSet.name }}-{{ .random }}`. A name over 63
                      characters is cut to 58 and given five random ones.
                    maxLength: 256
                    minLength: 1
                    type: string
                type: object
              paused:
                description: Holds rollouts. Scaling and in-place changes go on.
                type: boolean
              remediation:
                description: How unhealthy Machines are replaced.
                minProperties: 1
                properties:
                  maxInFlight:
                    anyOf:
                    - type: integer
                    - type: string
                    description: "How many may be in deletion at once: a number, or a percentage of `replicas` rounded up. Unset means no limit."
                    x-kubernetes-int-or-string: true
                type: object
              replicas:
                description: >-
                  How many Machines to keep. Defaults to 1, or to a value between the
                  autoscaler's minimum and maximum if both are annotated.
                format: int32
                type: integer
              rollout:
                description: When and how Machines are replaced.
                minProperties: 1
                properties:
                  after:
                    description: >-
                      Once this time has passed, Machines from before it are replaced even if nothing
                      changed.
                    format: date-time
                    type: string
                  strategy:
                    description: How Machines are replaced. Defaults to a rolling update.
                    minProperties: 1
                    properties:
                      rollingUpdate:
                        description: The pace of a rolling update.
                        minProperties: 1
                        properties:
                          maxSurge:
                            anyOf:
                            - type: integer
                            - type: string
                            description: "How many Machines may exist beyond `replicas`: a number, or a percentage rounded up. Defaults to 1."
                            x-kubernetes-int-or-string: true
                          maxUnavailable:
                            anyOf:
                            - type: integer
                            - type: string
                            description: "How far the available Machines may fall short of `replicas`: a number, or a percentage rounded down. Defaults to 0."
                            x-kubernetes-int-or-string: true
                        type: object
                      type:
                        description: >-
                          RollingUpdate replaces Machines a few at a time. OnDelete replaces only those
                          that someone deletes.
                        enum:
                        - RollingUpdate
                        - OnDelete
                        type: string
                    required:
                    - type
                    type: object
                type: object
              selector:
                description: >-
                  Which MachineSets and Machines belong to the deployment. Must match the
                  template's labels.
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
              template:
                description: >-
                  What Machines are made from. A change of `version`, `bootstrap`,
                  `infrastructureRef` or `failureDomain` replaces them; other changes reach them in place.
                properties:
                  metadata:
                    description: Labels and annotations for each Machine. Changes reach existing Machines.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to set.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to set.
                        type: object
                    type: object
                  spec:
                    description: The spec of each Machine.
                    properties:
                      bootstrap:
                        description: Where the data comes from that turns the server into a Node.
                        properties:
                          configRef:
                            description: The bootstrap provider's object that produces the data.
                            properties:
                              apiGroup:
                                description: The object's API group.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                              kind:
                                description: The object's kind.
                                maxLength: 63
                                minLength: 1
                                pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                                type: string
                              name:
                                description: The object's name.
                                maxLength: 253
                                minLength: 1
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                type: string
                            required:
                            - apiGroup
                            - kind
                            - name
                            type: object
                          dataSecretName:
                            description: >-
                              The Secret that holds the data. Filled in from `configRef`, or given instead of
                              it. The empty string counts as given.
                            maxLength: 253
                            minLength: 0
                            type: string
                        type: object
                      clusterName:
                        description: >-
                          The Cluster, in the same namespace, that the Machine belongs to. Cannot be
                          changed.
                        maxLength: 63
                        minLength: 1
                        type: string
                      deletion:
                        description: How long each step of the Machine's deletion may take.
                        minProperties: 1
                        properties:
                          nodeDeletionTimeoutSeconds:
                            description: How long to keep trying to delete the Node. Defaults to 10; 0 means no limit.
                            format: int32
                            minimum: 0
                            type: integer
                          nodeDrainTimeoutSeconds:
                            description: How long to drain the Node. Unset or 0 means no limit.
                            format: int32
                            minimum: 0
                            type: integer
                          nodeVolumeDetachTimeoutSeconds:
                            description: How long to wait for the Node's volumes to detach. Unset or 0 means no limit.
                            format: int32
                            minimum: 0
                            type: integer
                        type: object
                      failureDomain:
                        description: Which of the Cluster's failure domains to place the server in.
                        maxLength: 256
                        minLength: 1
                        type: string
                      infrastructureRef:
                        description: The infrastructure provider's object for the server.
                        properties:
                          apiGroup:
                            description: The object's API group.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                          kind:
                            description: The object's kind.
                            maxLength: 63
                            minLength: 1
                            pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          name:
                            description: The object's name.
                            maxLength: 253
                            minLength: 1
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - apiGroup
                        - kind
                        - name
                        type: object
                      minReadySeconds:
                        description: How long the Machine must have been ready before it is available. Defaults to 0.
                        format: int32
                        minimum: 0
                        type: integer
                      providerID:
                        description: >-
                          The provider's identifier of the server, copied from its object. The Node with
                          the same identifier is this Machine's Node.
                        maxLength: 512
                        minLength: 1
                        type: string
                      readinessGates:
                        description: Further conditions of the Machine that its Ready condition waits for.
                        items:
                          description: >-
                            A further condition that must be good before an object counts as ready or
                            available.
                          properties:
                            conditionType:
                              description: The type of a condition on the same object.
                              maxLength: 316
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                              type: string
                            polarity:
                              description: Positive, the default, if True is the good status; Negative if False is.
                              enum:
                              - Positive
                              - Negative
                              type: string
                          required:
                          - conditionType
                          type: object
                        maxItems: 32
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - conditionType
                        x-kubernetes-list-type: map
                      taints:
                        description: Taints to put on the Node. Taints that others put there are left alone.
                        items:
                          description: A taint for a Machine's Node.
                          properties:
                            effect:
                              description: What the taint does to Pods that do not tolerate it.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: The taint's key.
                              maxLength: 317
                              minLength: 1
                              pattern: >-
                                ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                              type: string
                            propagation:
                              description: >-
                                Always keeps the taint on the Node for as long as it is listed.
                                OnInitialization sets it once, when the Node joins, for something else to remove.
                              enum:
                              - Always
                              - OnInitialization
                              type: string
                            value:
                              description: The taint's value.
                              maxLength: 63
                              minLength: 1
                              pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                              type: string
                          required:
                          - key
                          - effect
                          - propagation
                          type: object
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-map-keys:
                        - key
                        - effect
                        x-kubernetes-list-type: map
                      version:
                        description: The Kubernetes version to run, such as v1.34.3.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - clusterName
                    - bootstrap
                    - infrastructureRef
                    type: object
                required:
                - spec
                type: object
            required:
            - clusterName
            - selector
            - template
            type: object
          status:
            description: What has been observed of a MachineDeployment.
            minProperties: 1
            properties:
              availableReplicas:
                description: How many Machines are Available.
                format: int32
                type: integer
              conditions:
                description: The deployment's conditions, summed up by Available.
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
                      availableReplicas:
                        description: How many Machines have a Node that has been Ready for `minReadySeconds`.
                        format: int32
                        type: integer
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
                      readyReplicas:
                        description: How many Machines have a Ready Node.
                        format: int32
                        type: integer
                      unavailableReplicas:
                        description: How many more Machines should be available.
                        format: int32
                        type: integer
                      updatedReplicas:
                        description: How many Machines were made from the current template.
                        format: int32
                        type: integer
                    type: object
                type: object
              observedGeneration:
                description: The latest generation that was reconciled without an error.
                format: int64
                minimum: 1
                type: integer
              phase:
                description: What the deployment is doing, in one word.
                enum:
                - ScalingUp
                - ScalingDown
                - Running
                - Failed
                - Unknown
                type: string
              readyReplicas:
                description: How many Machines are Ready.
                format: int32
                type: integer
              replicas:
                description: How many Machines exist, those being deleted included.
                format: int32
                type: integer
              selector:
                description: The selector as a string, for the scale subresource.
                maxLength: 4096
                minLength: 1
                type: string
              upToDateReplicas:
                description: How many Machines are UpToDate.
                format: int32
                type: integer
              versions:
                description: How many Machines run each Kubernetes version.
                items:
                  description: The number of Machines at one Kubernetes version.
                  properties:
                    replicas:
                      description: How many Machines run it.
                      format: int32
                      minimum: 1
                      type: integer
                    version:
                      description: The version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                maxItems: 100
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - version
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
