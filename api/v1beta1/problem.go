package v1beta1

import (
	"slices"
	"strings"
)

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

// Within reports whether the problem is with a field or with anything in it.
func (p Problem) Within(field string) bool {
	rest, found := strings.CutPrefix(p.Field, field)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// Problems are an object's problems, asked about by field path.
// +kubebuilder:object:generate=false
type Problems []Problem

// At reports whether the field itself is invalid.
func (all Problems) At(field string) bool {
	return slices.ContainsFunc(all, func(p Problem) bool { return p.Field == field })
}

// Under reports whether the field or anything in it is invalid.
func (all Problems) Under(field string) bool {
	return slices.ContainsFunc(all, func(p Problem) bool { return p.Within(field) })
}
