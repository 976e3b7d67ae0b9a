package v1beta1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Stack is a template that holds Rio Services and RouteSets.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Description,type=string,JSONPath=`.spec.description`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Stack struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the template and its answers.
	Spec StackSpec `json:"spec,omitzero"`
	// Status says whether the template expands.
	Status StackStatus `json:"status,omitzero"`
}

// StackList is a list of Stacks.
//
// +kubebuilder:object:root=true
type StackList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Stack `json:"items"`
}

// StackSpec is a stack file with the answers to its questions.
type StackSpec struct {
	// Description says what the stack is for.
	Description string `json:"description,omitempty"`
	// Template is the text of the stack file.
	Template string `json:"template,omitempty"`
	// AdditionalFiles are the files that the template refers to, by name.
	AdditionalFiles map[string]string `json:"additionalFiles,omitempty"`
	// Answers fill in the template's variables.
	Answers map[string]string `json:"answers,omitempty"`
	// Questions describe the template's variables.
	Questions []Question `json:"questions,omitempty"`
	// DisableMesh keeps the stack's services out of the mesh.
	DisableMesh bool `json:"disableMesh,omitempty"`
	// EnableKubernetesResources lets the template hold Kubernetes manifests.
	EnableKubernetesResources bool `json:"enableKubernetesResources,omitempty"`
}

// StackStatus is the state of a Stack.
type StackStatus struct {
	// Conditions are the latest observations.
	Conditions []Condition `json:"conditions,omitempty"`
}

// Question describes one variable of a template.
type Question struct {
	// Variable is the name that the template uses.
	Variable string `json:"variable,omitempty"`
	// Label is the question's title.
	Label string `json:"label,omitempty"`
	// Description explains the question.
	Description string `json:"description,omitempty"`
	// Type is the kind of answer, such as string, int, boolean or enum.
	Type string `json:"type,omitempty"`
	// Required means that there must be an answer or a default.
	Required bool `json:"required,omitempty"`
	// Default stands in for a missing answer.
	Default string `json:"default,omitempty"`
	// Group gathers related questions.
	Group string `json:"group,omitempty"`
	// MinLength is the least length of an answer.
	MinLength int `json:"minLength,omitempty"`
	// MaxLength is the greatest length of an answer.
	MaxLength int `json:"maxLength,omitempty"`
	// Min is the least number allowed.
	Min int `json:"min,omitempty"`
	// Max is the greatest number allowed.
	Max int `json:"max,omitempty"`
	// Options are the allowed answers.
	Options []string `json:"options,omitempty"`
	// ValidChars are the characters that an answer may hold.
	ValidChars string `json:"validChars,omitempty"`
	// InvalidChars are the characters that it may not hold.
	InvalidChars string `json:"invalidChars,omitempty"`
	// ShowIf is a condition on other answers under which the question applies.
	ShowIf string `json:"showIf,omitempty"`
	// Subquestions follow from this one.
	Subquestions []SubQuestion `json:"subquestions,omitempty"`
	// ShowSubquestionIf is the answer for which the subquestions apply.
	ShowSubquestionIf string `json:"showSubquestionIf,omitempty"`
}

// SubQuestion is a question that follows from another.
type SubQuestion struct {
	// Variable is the name that the template uses.
	Variable string `json:"variable,omitempty"`
	// Label is the question's title.
	Label string `json:"label,omitempty"`
	// Description explains the question.
	Description string `json:"description,omitempty"`
	// Type is the kind of answer, such as string, int, boolean or enum.
	Type string `json:"type,omitempty"`
	// Required means that there must be an answer or a default.
	Required bool `json:"required,omitempty"`
	// Default stands in for a missing answer.
	Default string `json:"default,omitempty"`
	// Group gathers related questions.
	Group string `json:"group,omitempty"`
	// MinLength is the least length of an answer.
	MinLength int `json:"minLength,omitempty"`
	// MaxLength is the greatest length of an answer.
	MaxLength int `json:"maxLength,omitempty"`
	// Min is the least number allowed.
	Min int `json:"min,omitempty"`
	// Max is the greatest number allowed.
	Max int `json:"max,omitempty"`
	// Options are the allowed answers.
	Options []string `json:"options,omitempty"`
	// ValidChars are the characters that an answer may hold.
	ValidChars string `json:"validChars,omitempty"`
	// InvalidChars are the characters that it may not hold.
	InvalidChars string `json:"invalidChars,omitempty"`
	// ShowIf is a condition on other answers under which the question applies.
	ShowIf string `json:"showIf,omitempty"`
}

// InternalStack is an expanded stack file.
type InternalStack struct {
	// Services are the Rio Services, by name.
	Services map[string]Service `json:"services,omitempty"`
	// Configs are the Configs, by name.
	Configs map[string]Config `json:"configs,omitempty"`
	// Volumes are the Volumes, by name.
	Volumes map[string]Volume `json:"volumes,omitempty"`
	// Routes are the RouteSets, by name.
	Routes map[string]RouteSet `json:"routes,omitempty"`
	// Kubernetes holds plain Kubernetes objects.
	Kubernetes Kubernetes `json:"kubernetes,omitzero"`
}

// Kubernetes holds the plain Kubernetes objects of a stack.
type Kubernetes struct {
	// CustomResourceDefinitions are cluster-wide kinds to define.
	CustomResourceDefinitions []CustomResourceDefinition `json:"customResourceDefinitions,omitempty"`
	// NamespacedCustomResourceDefinitions are namespaced kinds to define.
	NamespacedCustomResourceDefinitions []CustomResourceDefinition `json:"namespacedCustomResourceDefinitions,omitempty"`
	// Manifest is YAML to apply as it is.
	Manifest string `json:"manifest,omitempty"`
	// NamespacedManifest is YAML to apply in the stack's namespace.
	NamespacedManifest string `json:"namespacedManifest,omitempty"`
}

// CustomResourceDefinition names a kind that a stack defines.
type CustomResourceDefinition struct {
	// Kind is the kind's name.
	Kind string `json:"kind,omitempty"`
	// Group is its API group.
	Group string `json:"group,omitempty"`
	// Version is its API version.
	Version string `json:"version,omitempty"`
}
