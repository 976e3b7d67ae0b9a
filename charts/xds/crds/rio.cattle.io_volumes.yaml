---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: volumes.rio.cattle.io
spec:
  group: rio.cattle.io
  names:
    kind: Volume
    listKind: VolumeList
    plural: volumes
    singular: volume
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.driver
      name: Driver
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Volume is storage for containers to mount. It does not affect
          routing.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec describes the storage.
            properties:
              accessMode:
                description: AccessMode is readWriteOnce (the default), readOnlyMany
                  or readWriteMany.
                type: string
              description:
                description: Description says what the volume is for.
                type: string
              driver:
                description: Driver is the storage driver.
                type: string
              sizeInGb:
                description: SizeInGB is the volume's size.
                type: integer
              spaceName:
                description: SpaceName is the Rio space.
                type: string
              stackName:
                description: StackName is the Rio stack, as SPACE:STACK.
                type: string
              template:
                description: Template gives each replica a volume of its own.
                type: boolean
            type: object
          status:
            description: Status is what a storage controller last saw.
            properties:
              conditions:
                description: Conditions are the latest observations.
                items:
                  description: Condition is one observation about a Service, Stack
                    or Volume.
                  properties:
                    lastTransitionTime:
                      description: LastTransitionTime is when the status last changed.
                      type: string
                    lastUpdateTime:
                      description: LastUpdateTime is when the condition was last written.
                      type: string
                    message:
                      description: Message is the cause in full.
                      type: string
                    reason:
                      description: Reason is the cause in one word.
                      type: string
                    status:
                      description: Status is True, False or Unknown.
                      type: string
                    type:
                      description: Type names the condition.
                      type: string
                  type: object
                type: array
              pvcStatus:
                description: PVCStatus is the status of the volume's claim.
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
