---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: stacks.rio.cattle.io
spec:
  group: rio.cattle.io
  names:
    kind: Stack
    listKind: StackList
    plural: stacks
    singular: stack
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.description
      name: Description
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Stack is a template that holds Rio Services and RouteSets.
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
            description: Spec holds the template and its answers.
            properties:
              additionalFiles:
                additionalProperties:
                  type: string
                description: AdditionalFiles are the files that the template refers
                  to, by name.
                type: object
              answers:
                additionalProperties:
                  type: string
                description: Answers fill in the template's variables.
                type: object
              description:
                description: Description says what the stack is for.
                type: string
              disableMesh:
                description: DisableMesh keeps the stack's services out of the mesh.
                type: boolean
              enableKubernetesResources:
                description: EnableKubernetesResources lets the template hold Kubernetes
                  manifests.
                type: boolean
              questions:
                description: Questions describe the template's variables.
                items:
                  description: Question describes one variable of a template.
                  properties:
                    default:
                      description: Default stands in for a missing answer.
                      type: string
                    description:
                      description: Description explains the question.
                      type: string
                    group:
                      description: Group gathers related questions.
                      type: string
                    invalidChars:
                      description: InvalidChars are the characters that it may not
                        hold.
                      type: string
                    label:
                      description: Label is the question's title.
                      type: string
                    max:
                      description: Max is the greatest number allowed.
                      type: integer
                    maxLength:
                      description: MaxLength is the greatest length of an answer.
                      type: integer
                    min:
                      description: Min is the least number allowed.
                      type: integer
                    minLength:
                      description: MinLength is the least length of an answer.
                      type: integer
                    options:
                      description: Options are the allowed answers.
                      items:
                        type: string
                      type: array
                    required:
                      description: Required means that there must be an answer or
                        a default.
                      type: boolean
                    showIf:
                      description: ShowIf is a condition on other answers under which
                        the question applies.
                      type: string
                    showSubquestionIf:
                      description: ShowSubquestionIf is the answer for which the subquestions
                        apply.
                      type: string
                    subquestions:
                      description: Subquestions follow from this one.
                      items:
                        description: SubQuestion is a question that follows from another.
                        properties:
                          default:
                            description: Default stands in for a missing answer.
                            type: string
                          description:
                            description: Description explains the question.
                            type: string
                          group:
                            description: Group gathers related questions.
                            type: string
                          invalidChars:
                            description: InvalidChars are the characters that it may
                              not hold.
                            type: string
                          label:
                            description: Label is the question's title.
                            type: string
                          max:
                            description: Max is the greatest number allowed.
                            type: integer
                          maxLength:
                            description: MaxLength is the greatest length of an answer.
                            type: integer
                          min:
                            description: Min is the least number allowed.
                            type: integer
                          minLength:
                            description: MinLength is the least length of an answer.
                            type: integer
                          options:
                            description: Options are the allowed answers.
                            items:
                              type: string
                            type: array
                          required:
                            description: Required means that there must be an answer
                              or a default.
                            type: boolean
                          showIf:
                            description: ShowIf is a condition on other answers under
                              which the question applies.
                            type: string
                          type:
                            description: Type is the kind of answer, such as string,
                              int, boolean or enum.
                            type: string
                          validChars:
                            description: ValidChars are the characters that an answer
                              may hold.
                            type: string
                          variable:
                            description: Variable is the name that the template uses.
                            type: string
                        type: object
                      type: array
                    type:
                      description: Type is the kind of answer, such as string, int,
                        boolean or enum.
                      type: string
                    validChars:
                      description: ValidChars are the characters that an answer may
                        hold.
                      type: string
                    variable:
                      description: Variable is the name that the template uses.
                      type: string
                  type: object
                type: array
              template:
                description: Template is the text of the stack file.
                type: string
            type: object
          status:
            description: Status says whether the template expands.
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
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
