// Package v1beta1 holds the types of the rio.cattle.io/v1beta1 API and their validation.
//
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
// +groupName=rio.cattle.io
// +groupGoName=Rio
package v1beta1
