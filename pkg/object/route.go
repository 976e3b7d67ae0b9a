package object

import (
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
)

// RouteFields reaches what every kind of route has, for the packages that need not know its Go type.
// Each function takes Values of its own kind.
type RouteFields struct {
	// Status is what the cluster holds. It and StackName are nil for Gateway API's kinds, which have a status for each parent.
	Status func(runtime.Object) v1beta1.RouteSetStatus
	// StackName is the Stack that the route is an entry of, as SPACE:STACK. It may be empty.
	StackName func(runtime.Object) string
	// sameButForStatus compares the metadata and the specs.
	sameButForStatus func(a, b runtime.Object) bool
	// ShareSpec makes next use the memory of old's spec, which must be equal. next must not have been published yet.
	ShareSpec func(old, next runtime.Object)
	// Shrink frees the room, up to half, that decoding leaves unused in the list of rules. It too is for an unpublished route.
	Shrink func(runtime.Object)
}

// OnlyStatusDiffers recognizes a route that comes back from a cluster with a new status. Either object may be nil.
func OnlyStatusDiffers(old, next *Object) bool {
	if old == nil || next == nil || old.Source != nil || next.Source != nil {
		return false
	}
	route := next.Kind.Type().Route
	return route != nil && route.sameButForStatus(old.Value, next.Value) && slices.Equal(old.Problems, next.Problems)
}

var routeSetFields = func() *RouteFields {
	f := specFields(func(r *v1beta1.RouteSet) (*metav1.ObjectMeta, *v1beta1.RouteSetSpec) { return &r.ObjectMeta, &r.Spec })
	f.Status = func(o runtime.Object) v1beta1.RouteSetStatus { return o.(*v1beta1.RouteSet).Status }
	f.StackName = func(o runtime.Object) string { return o.(*v1beta1.RouteSet).Spec.StackName }
	f.Shrink = func(o runtime.Object) {
		spec := &o.(*v1beta1.RouteSet).Spec
		spec.Routes = slices.Clip(slices.Clone(spec.Routes))
	}
	return f
}()

// A source must keep the creationTimestamp of these kinds, as the older of two routes wins a tie.
var (
	httpRouteFields = specFields(func(r *gatewayv1.HTTPRoute) (*metav1.ObjectMeta, *gatewayv1.HTTPRouteSpec) {
		return &r.ObjectMeta, &r.Spec
	})
	grpcRouteFields = specFields(func(r *gatewayv1.GRPCRoute) (*metav1.ObjectMeta, *gatewayv1.GRPCRouteSpec) {
		return &r.ObjectMeta, &r.Spec
	})
)

// specFields has what follows from where a kind keeps its metadata and its spec.
func specFields[R runtime.Object, S any](parts func(R) (*metav1.ObjectMeta, *S)) *RouteFields {
	return &RouteFields{
		sameButForStatus: func(a, b runtime.Object) bool {
			metaA, specA := parts(a.(R))
			metaB, specB := parts(b.(R))
			return reflect.DeepEqual(metaA, metaB) && reflect.DeepEqual(specA, specB)
		},
		ShareSpec: func(old, next runtime.Object) {
			_, from := parts(old.(R))
			_, to := parts(next.(R))
			*to = *from
		},
		// A Gateway API route has at most 16 rules, so there is little to free.
		Shrink: func(runtime.Object) {},
	}
}
