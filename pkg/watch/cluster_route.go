package watch

import (
	stdjson "encoding/json"

	"k8s.io/apimachinery/pkg/runtime"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/json"

	"github.com/routeset/xds/internal/kube"
	"github.com/routeset/xds/pkg/object"
)

// routeOutline is what is read of a Gateway API route even if it is ignored or invalid.
type routeOutline struct {
	Spec   gatewayv1.CommonRouteSpec `json:"spec"`
	Status kube.RouteStatus          `json:"status"`
}

func (s *stored) outline() (o routeOutline) {
	// A field of the wrong type stays empty. Where that matters, decode reports it.
	_ = json.UnmarshalCaseSensitivePreserveInts(s.text, &o)
	return o
}

// withoutStatus keeps what other controllers have written from bearing on how a route decodes.
func (s *stored) withoutStatus() *stored {
	var fields map[string]stdjson.RawMessage
	// Neither call can fail, since the text has been decoded as an object before.
	_ = stdjson.Unmarshal(s.text, &fields)
	delete(fields, "status")
	text, _ := stdjson.Marshal(fields)
	return &stored{s.PartialObjectMetadata, text}
}

// servedRoute converts Gateway API's routes. Of the status it keeps our entries, so other controllers' writes stop at the store.
func servedRoute(t object.Type) func(runtime.Object) *object.Object {
	convert := custom(t)
	return func(item runtime.Object) *object.Object {
		s := item.(*stored)
		o := convert(s.withoutStatus())
		o.Value.(object.APIObject).SetCreationTimestamp(s.CreationTimestamp)
		_, status := kube.RouteParts(o.Value)
		status.Parents, _ = s.outline().Status.Split()
		return o
	}
}

// ignoredRoute keeps what it takes to report a route, and to remove our entries from its status.
func ignoredRoute(t object.Type) func(runtime.Object) *object.Object {
	return func(item runtime.Object) *object.Object {
		s, value := item.(*stored), t.New()
		value.SetUID(s.UID)
		value.SetGeneration(s.Generation)
		outline := s.outline()
		spec, status := kube.RouteParts(value)
		spec.ParentRefs = outline.Spec.ParentRefs
		status.Parents, _ = outline.Status.Split()
		return &object.Object{Ref: object.Ref{Kind: t.Kind, Namespace: s.Namespace, Name: s.Name}, Value: value}
	}
}
