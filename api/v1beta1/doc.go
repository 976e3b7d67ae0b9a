// Package v1beta1 holds the types of the rio.cattle.io/v1beta1 API and their validation.
package v1beta1
