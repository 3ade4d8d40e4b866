# Generated from crates/api by `cargo run -p drover-xtask -- crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    app.kubernetes.io/part-of: drover
    cluster.x-k8s.io/provider: cluster-api
    clusterctl.cluster.x-k8s.io: ""
  name: ipaddresses.ipam.cluster.x-k8s.io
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
  group: ipam.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: IPAddress
    listKind: IPAddressList
    plural: ipaddresses
    singular: ipaddress
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.poolRef.name
      name: Pool Name
      type: string
    - jsonPath: .spec.poolRef.kind
      name: Pool Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: An IP address that a pool has given to a claim.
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
            description: An address and its network. Cannot be changed.
            properties:
              address:
                description: The IPv4 or IPv6 address.
                maxLength: 39
                minLength: 1
                type: string
              claimRef:
                description: The IPAddressClaim, in the same namespace, that it answers.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              gateway:
                description: The network's gateway.
                maxLength: 39
                minLength: 1
                type: string
              poolRef:
                description: The pool that it came from, which must be the claim's.
                properties:
                  apiGroup:
                    description: The object's API group.
                    type: string
                  kind:
                    description: The object's kind.
                    type: string
                  name:
                    description: The object's name.
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-map-type: atomic
              prefix:
                description: The length of the network's prefix, in bits.
                type: integer
            required:
            - claimRef
            - poolRef
            - address
            - prefix
            type: object
        type: object
    served: true
    storage: false
    subresources: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.poolRef.name
      name: Pool Name
      type: string
    - jsonPath: .spec.poolRef.kind
      name: Pool Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: An IP address that a pool has given to a claim.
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
            description: An address and its network. Cannot be changed.
            properties:
              address:
                description: The IPv4 or IPv6 address.
                maxLength: 39
                minLength: 1
                type: string
              claimRef:
                description: The IPAddressClaim, in the same namespace, that it answers.
                properties:
                  name:
                    default: ""
                    description: The object's name.
                    type: string
                type: object
                x-kubernetes-map-type: atomic
              gateway:
                description: The network's gateway.
                maxLength: 39
                minLength: 1
                type: string
              poolRef:
                description: The pool that it came from, which must be the claim's.
                properties:
                  apiGroup:
                    description: The object's API group.
                    type: string
                  kind:
                    description: The object's kind.
                    type: string
                  name:
                    description: The object's name.
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-map-type: atomic
              prefix:
                description: The length of the network's prefix, in bits.
                type: integer
            required:
            - claimRef
            - poolRef
            - address
            - prefix
            type: object
        type: object
    served: true
    storage: false
    subresources: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.address
      name: Address
      type: string
    - jsonPath: .spec.poolRef.name
      name: Pool Name
      type: string
    - jsonPath: .spec.poolRef.kind
      name: Pool Kind
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: An IP address that a pool has given to a claim.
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
            description: An address and its network. Cannot be changed.
            properties:
              address:
                description: The IPv4 or IPv6 address.
                maxLength: 39
                minLength: 1
                type: string
              claimRef:
                description: The IPAddressClaim, in the same namespace, that it answers.
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    minLength: 1
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - name
                type: object
              gateway:
                description: The network's gateway.
                maxLength: 39
                minLength: 1
                type: string
              poolRef:
                description: The pool that it came from, which must be the claim's.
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
              prefix:
                description: The length of the network's prefix, in bits.
                format: int32
                maximum: 128
                minimum: 0
                type: integer
            required:
            - claimRef
            - poolRef
            - address
            - prefix
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
