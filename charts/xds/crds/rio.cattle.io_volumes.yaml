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
                properties:
                  accessModes:
                    description: |-
                      accessModes contains the actual access modes the volume backing the PVC has.
                      More info: https://kubernetes.io/docs/concepts/storage/persistent-volumes#access-modes-1
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  allocatedResourceStatuses:
                    additionalProperties:
                      description: |-
                        When a controller receives persistentvolume claim update with ClaimResourceStatus for a resource
                        that it does not recognizes, then it should ignore that update and let other controllers
                        handle it.
                      type: string
                    description: "allocatedResourceStatuses stores status of resource
                      being resized for the given PVC.\nKey names follow standard
                      Kubernetes label syntax. Valid values are either:\n\t* Un-prefixed
                      keys:\n\t\t- storage - the capacity of the volume.\n\t* Custom
                      resources must use implementation-defined prefixed names such
                      as \"example.com/my-custom-resource\"\nApart from above values
                      - keys that are unprefixed or have kubernetes.io prefix are
                      considered\nreserved and hence may not be used.\n\nClaimResourceStatus
                      can be in any of following states:\n\t- ControllerResizeInProgress:\n\t\tState
                      set when resize controller starts resizing the volume in control-plane.\n\t-
                      ControllerResizeFailed:\n\t\tState set when resize has failed
                      in resize controller with a terminal error.\n\t- NodeResizePending:\n\t\tState
                      set when resize controller has finished resizing the volume
                      but further resizing of\n\t\tvolume is needed on the node.\n\t-
                      NodeResizeInProgress:\n\t\tState set when kubelet starts resizing
                      the volume.\n\t- NodeResizeFailed:\n\t\tState set when resizing
                      has failed in kubelet with a terminal error. Transient errors
                      don't set\n\t\tNodeResizeFailed.\nFor example: if expanding
                      a PVC for more capacity - this field can be one of the following
                      states:\n\t- pvc.status.allocatedResourceStatus['storage'] =
                      \"ControllerResizeInProgress\"\n     - pvc.status.allocatedResourceStatus['storage']
                      = \"ControllerResizeFailed\"\n     - pvc.status.allocatedResourceStatus['storage']
                      = \"NodeResizePending\"\n     - pvc.status.allocatedResourceStatus['storage']
                      = \"NodeResizeInProgress\"\n     - pvc.status.allocatedResourceStatus['storage']
                      = \"NodeResizeFailed\"\nWhen this field is not set, it means
                      that no resize operation is in progress for the given PVC.\n\nA
                      controller that receives PVC update with previously unknown
                      resourceName or ClaimResourceStatus\nshould ignore the update
                      for the purpose it was designed. For example - a controller
                      that\nonly is responsible for resizing capacity of the volume,
                      should ignore PVC updates that change other valid\nresources
                      associated with PVC."
                    type: object
                    x-kubernetes-map-type: granular
                  allocatedResources:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: "allocatedResources tracks the resources allocated
                      to a PVC including its capacity.\nKey names follow standard
                      Kubernetes label syntax. Valid values are either:\n\t* Un-prefixed
                      keys:\n\t\t- storage - the capacity of the volume.\n\t* Custom
                      resources must use implementation-defined prefixed names such
                      as \"example.com/my-custom-resource\"\nApart from above values
                      - keys that are unprefixed or have kubernetes.io prefix are
                      considered\nreserved and hence may not be used.\n\nCapacity
                      reported here may be larger than the actual capacity when a
                      volume expansion operation\nis requested.\nFor storage quota,
                      the larger value from allocatedResources and PVC.spec.resources
                      is used.\nIf allocatedResources is not set, PVC.spec.resources
                      alone is used for quota calculation.\nIf a volume expansion
                      capacity request is lowered, allocatedResources is only\nlowered
                      if there are no expansion operations in progress and if the
                      actual volume capacity\nis equal or lower than the requested
                      capacity.\n\nA controller that receives PVC update with previously
                      unknown resourceName\nshould ignore the update for the purpose
                      it was designed. For example - a controller that\nonly is responsible
                      for resizing capacity of the volume, should ignore PVC updates
                      that change other valid\nresources associated with PVC."
                    type: object
                  capacity:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: capacity represents the actual resources of the underlying
                      volume.
                    type: object
                  conditions:
                    description: |-
                      conditions is the current Condition of persistent volume claim. If underlying persistent volume is being
                      resized then the Condition will be set to 'Resizing'.
                    items:
                      description: PersistentVolumeClaimCondition contains details
                        about state of pvc
                      properties:
                        lastProbeTime:
                          description: lastProbeTime is the time we probed the condition.
                          format: date-time
                          type: string
                        lastTransitionTime:
                          description: lastTransitionTime is the time the condition
                            transitioned from one status to another.
                          format: date-time
                          type: string
                        message:
                          description: message is the human-readable message indicating
                            details about last transition.
                          type: string
                        reason:
                          description: |-
                            reason is a unique, this should be a short, machine understandable string that gives the reason
                            for condition's last transition. If it reports "Resizing" that means the underlying
                            persistent volume is being resized.
                          type: string
                        status:
                          description: |-
                            Status is the status of the condition.
                            Can be True, False, Unknown.
                            More info: https://kubernetes.io/docs/reference/kubernetes-api/config-and-storage-resources/persistent-volume-claim-v1/#:~:text=state%20of%20pvc-,conditions.status,-(string)%2C%20required
                          type: string
                        type:
                          description: |-
                            Type is the type of the condition.
                            More info: https://kubernetes.io/docs/reference/kubernetes-api/config-and-storage-resources/persistent-volume-claim-v1/#:~:text=set%20to%20%27ResizeStarted%27.-,PersistentVolumeClaimCondition,-contains%20details%20about
                          type: string
                      required:
                      - status
                      - type
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                  currentVolumeAttributesClassName:
                    description: |-
                      currentVolumeAttributesClassName is the current name of the VolumeAttributesClass the PVC is using.
                      When unset, there is no VolumeAttributeClass applied to this PersistentVolumeClaim
                    type: string
                  healthStatus:
                    description: |-
                      healthStatus contains the latest controller-reported health information
                      for the volume bound to this claim.
                    properties:
                      healthConditions:
                        description: |-
                          conditions is the set of adverse conditions reported by
                          the CSI controller plugin. An empty list means no adverse condition.
                          At most 16 conditions may be reported.
                        items:
                          description: VolumeHealthCondition represents an adverse
                            health condition reported for a volume.
                          properties:
                            message:
                              description: |-
                                message is a human-readable description.
                                Maximum permitted length of a message is 1024 bytes.
                              type: string
                            reason:
                              description: |-
                                reason is a brief CamelCase machine-parseable reason.
                                Together with status it forms the unique identity of a condition entry.
                                Maximum permitted length of a reason is 256 bytes.
                              minLength: 1
                              type: string
                            status:
                              description: |-
                                status is the machine-parseable health category.
                                Possible values:
                                - "Inaccessible": the volume cannot be accessed.
                                - "DataLoss": data loss has been detected on the volume.
                                - "Degraded": the volume is functioning with reduced capability.
                              enum:
                              - DataLoss
                              - Degraded
                              - Inaccessible
                              minLength: 1
                              type: string
                          required:
                          - reason
                          - status
                          type: object
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - status
                        - reason
                        x-kubernetes-list-type: map
                      lastTransitionTime:
                        description: lastTransitionTime is when the current set of
                          conditions first appeared.
                        format: date-time
                        type: string
                    type: object
                  modifyVolumeStatus:
                    description: |-
                      ModifyVolumeStatus represents the status object of ControllerModifyVolume operation.
                      When this is unset, there is no ModifyVolume operation being attempted.
                    properties:
                      status:
                        description: "status is the status of the ControllerModifyVolume
                          operation. It can be in any of following states:\n - Pending\n
                          \  Pending indicates that the PersistentVolumeClaim cannot
                          be modified due to unmet requirements, such as\n   the specified
                          VolumeAttributesClass not existing.\n - InProgress\n   InProgress
                          indicates that the volume is being modified.\n - Infeasible\n
                          \ Infeasible indicates that the request has been rejected
                          as invalid by the CSI driver. To\n\t  resolve the error,
                          a valid VolumeAttributesClass needs to be specified.\nNote:
                          New statuses can be added in the future. Consumers should
                          check for unknown statuses and fail appropriately."
                        type: string
                      targetVolumeAttributesClassName:
                        description: targetVolumeAttributesClassName is the name of
                          the VolumeAttributesClass the PVC currently being reconciled
                        type: string
                    required:
                    - status
                    type: object
                  phase:
                    description: phase represents the current phase of PersistentVolumeClaim.
                    type: string
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
