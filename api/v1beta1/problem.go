package v1beta1

// Problem is one reason why an object is invalid.
// +kubebuilder:object:generate=false
type Problem struct {
	// Code is the stable name of this kind of problem, such as "bad-regexp".
	Code string
	// Field is a path such as spec.routes[0].matches[1].headers[x-user].regexp.
	Field string
	// Cause says what is wrong, and Fix what to do about it.
	Cause, Fix string
}
