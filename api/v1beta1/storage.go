package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Config is a file for containers to mount. It does not affect routing.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:printcolumn:name=Description,type=string,JSONPath=`.spec.description`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Config struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the file.
	Spec ConfigSpec `json:"spec,omitzero"`
}

// ConfigList is a list of Configs.
//
// +kubebuilder:object:root=true
type ConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Config `json:"items"`
}

// ConfigSpec is the content of a Config.
type ConfigSpec struct {
	// Description says what the file is for.
	Description string `json:"description,omitempty"`
	// Content is the file's text.
	Content string `json:"content,omitempty"`
	// Encoded means that content is base64.
	Encoded bool `json:"encoded,omitempty"`

	StackScoped `json:",inline"`
}

// Volume is storage for containers to mount. It does not affect routing.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Driver,type=string,JSONPath=`.spec.driver`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Volume struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the storage.
	Spec VolumeSpec `json:"spec,omitzero"`
	// Status is what a storage controller last saw.
	Status VolumeStatus `json:"status,omitzero"`
}

// VolumeList is a list of Volumes.
//
// +kubebuilder:object:root=true
type VolumeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Volume `json:"items"`
}

// VolumeSpec describes storage.
type VolumeSpec struct {
	// Description says what the volume is for.
	Description string `json:"description,omitempty"`
	// Driver is the storage driver.
	Driver string `json:"driver,omitempty"`
	// Template gives each replica a volume of its own.
	Template bool `json:"template,omitempty"`
	// SizeInGB is the volume's size.
	SizeInGB int `json:"sizeInGb,omitempty"`
	// AccessMode is readWriteOnce (the default), readOnlyMany or readWriteMany.
	AccessMode string `json:"accessMode,omitempty"`

	StackScoped `json:",inline"`
}

// VolumeStatus is the state of a Volume.
type VolumeStatus struct {
	// PVCStatus is the status of the volume's claim.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	PVCStatus *corev1.PersistentVolumeClaimStatus `json:"pvcStatus,omitempty"`
	// Conditions are the latest observations.
	Conditions []Condition `json:"conditions,omitempty"`
}
