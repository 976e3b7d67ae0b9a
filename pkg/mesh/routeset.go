package mesh

import (
	"slices"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// RouteSetSpec is what a RouteSet says before it is lowered. Outside this package it is for
// findings about how a rule is written, such as a field that has no effect, which the model no longer shows.
func RouteSetSpec(o *object.Object) *v1beta1.RouteSetSpec { return &o.Value.(*v1beta1.RouteSet).Spec }

// onlyStatusDiffers recognizes a RouteSet that comes back from a cluster with a new status.
// Compiling it again would leave two copies of its host, as the cache keeps the first.
func onlyStatusDiffers(old, next *object.Object) bool {
	before, isRouteSet := old.Value.(*v1beta1.RouteSet)
	if !isRouteSet || next == nil || old.Source != nil || next.Source != nil {
		return false
	}
	after := next.Value.(*v1beta1.RouteSet)
	return equal(&before.ObjectMeta, &after.ObjectMeta) && equal(&before.Spec, &after.Spec) && slices.Equal(old.Problems, next.Problems)
}
