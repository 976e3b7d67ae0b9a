package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// ControllerName marks the entries of a route's status.parents that xds writes.
const ControllerName gatewayv1.GatewayController = "rio.cattle.io/xds"

// ErrOutdated says that an object has changed since the watch showed it.
var ErrOutdated = errors.New("the object has changed")

// RouteParts reaches what HTTPRoute and GRPCRoute have in common. It panics for any other type.
func RouteParts(route runtime.Object) (*gatewayv1.CommonRouteSpec, *gatewayv1.RouteStatus) {
	if r, isHTTP := route.(*gatewayv1.HTTPRoute); isHTTP {
		return &r.Spec.CommonRouteSpec, &r.Status.RouteStatus
	}
	r := route.(*gatewayv1.GRPCRoute)
	return &r.Spec.CommonRouteSpec, &r.Status.RouteStatus
}

// RouteStatus is a route's status as JSON has it. The entries stay undecoded, so that other controllers' lose no field.
type RouteStatus struct {
	Parents []json.RawMessage `json:"parents"`
}

// Split returns our entries, and all others. One that does not decode is not ours.
func (s RouteStatus) Split() (ours []gatewayv1.RouteParentStatus, others []json.RawMessage) {
	for _, text := range s.Parents {
		var entry gatewayv1.RouteParentStatus
		if json.Unmarshal(text, &entry) == nil && entry.ControllerName == ControllerName {
			ours = append(ours, entry)
		} else {
			others = append(others, text)
		}
	}
	return ours, others
}

// ParentsEdit replaces our entries in the status of one generation of a route.
type ParentsEdit struct {
	Resource schema.GroupVersionResource
	types.NamespacedName
	UID        types.UID
	Generation int64
	Old, New   []gatewayv1.RouteParentStatus
}

// routeVersion is the part of a route that a write of its status reads and sends.
type routeVersion struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   RouteStatus       `json:"status"`
}

// WriteParents makes an edit, and leaves other controllers' entries as they are. It returns ErrOutdated if the route
// is not as the edit assumes, and a conflict if someone else writes between its read and its write.
func (c *Clients) WriteParents(ctx context.Context, e ParentsEdit) error {
	text, err := c.gatewayAPI.Get().Namespace(e.Namespace).Resource(e.Resource.Resource).Name(e.Name).SubResource("status").DoRaw(ctx)
	if err != nil {
		return err
	}
	var stored routeVersion
	if err := json.Unmarshal(text, &stored); err != nil {
		return fmt.Errorf("the status of %s %s: %w", e.Resource.Resource, e.NamespacedName, err)
	}
	ours, others := stored.Status.Split()
	if stored.Metadata.UID != e.UID || stored.Metadata.Generation != e.Generation || !equality.Semantic.DeepEqual(ours, e.Old) {
		return ErrOutdated
	}

	// The list is atomic, so the patch holds all of it, and the resourceVersion guards it. It is required, so it is never null.
	next := routeVersion{Metadata: metav1.ObjectMeta{ResourceVersion: stored.Metadata.ResourceVersion}}
	next.Status.Parents = append([]json.RawMessage{}, others...)
	for _, entry := range e.New {
		text, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		next.Status.Parents = append(next.Status.Parents, text)
	}
	patch, err := json.Marshal(next)
	if err != nil {
		return err
	}
	_, err = c.Metadata.Resource(e.Resource).Namespace(e.Namespace).
		Patch(ctx, e.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: FieldManager}, "status")
	return err
}
