package mesh

import (
	"github.com/routeset/xds/pkg/object"
)

// Origin is the field that a rule, share or mirror comes from. It is zero for a default route, which nobody wrote.
//
// It names its object and does not point to it. So a host stays Equal when its object only moves in a file
// or gets new metadata, and a host that the cache keeps holds no old object. Model.Object finds the current one.
type Origin struct {
	Object object.Ref
	Field  string
}

// child is the origin of a field below this one. The path starts with a dot.
func (o Origin) child(path string) Origin { return Origin{o.Object, o.Field + path} }

// IDOf is the namespace and name of an object.
func IDOf(ref object.Ref) ID { return ID{ref.Namespace, ref.Name} }

// Object returns the object that an Origin or a host's RulesFrom names, or nil.
func (m *Model) Object(ref object.Ref) *object.Object {
	// Every object that declares rules has a host of its own name.
	o := m.hosts.Get(IDOf(ref).String()).object
	if o == nil || o.Ref != ref {
		return nil
	}
	return o
}

// Locate gives the position of an origin, or the zero Position if it is in no file.
func (m *Model) Locate(origin Origin) object.Position {
	o := m.Object(origin.Object)
	if o == nil {
		return object.Position{}
	}
	return o.Locate(origin.Field)
}
