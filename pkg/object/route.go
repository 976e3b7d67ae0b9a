package object

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/routeset/xds/api/v1beta1"
)

// RouteFields reaches what every kind of route has, for the packages that need not know its Go type.
// Each function takes Values of its own kind.
type RouteFields struct {
	// Status is what the cluster holds.
	Status func(runtime.Object) v1beta1.RouteSetStatus
	// StackName is the Stack that the route is an entry of, as SPACE:STACK. It may be empty.
	StackName func(runtime.Object) string
	// ShareSpec makes next use the memory of old's spec, if the two are equal. next must not have been published yet.
	ShareSpec func(old, next runtime.Object)
	// Shrink frees the room, up to half, that decoding leaves unused in the list of rules. It too is for an unpublished route.
	Shrink func(runtime.Object)
}

var routeSetFields = &RouteFields{
	Status:    func(o runtime.Object) v1beta1.RouteSetStatus { return o.(*v1beta1.RouteSet).Status },
	StackName: func(o runtime.Object) string { return o.(*v1beta1.RouteSet).Spec.StackName },
	ShareSpec: func(old, next runtime.Object) {
		before, after := old.(*v1beta1.RouteSet), next.(*v1beta1.RouteSet)
		if reflect.DeepEqual(before.Spec, after.Spec) {
			after.Spec = before.Spec
		}
	},
	Shrink: func(o runtime.Object) {
		spec := &o.(*v1beta1.RouteSet).Spec
		spec.Routes = slices.Clip(slices.Clone(spec.Routes))
	},
}
