package status

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/internal/server/conditions"
	"github.com/routeset/xds/internal/server/proxies"
)

// relistEvery is the least time between two lists of routes.
const relistEvery = time.Second

// listRoutes hands the replica what `xds status` shows of Gateway API's routes, if that may have changed.
func (w *writer) listRoutes(now time.Time) {
	if !w.routesChanged || now.Sub(w.routesListed) < relistEvery {
		return
	}
	w.routesChanged, w.routesListed = false, now
	var all []proxies.Route
	for _, r := range w.records {
		for _, ref := range r.parentRefs {
			if !gatewayroute.IsService(ref) {
				continue
			}
			route := proxies.Route{Route: r.Ref.String(), Parent: parentName(r.Namespace, ref), State: proxies.RouteIgnored}
			if !r.ignored {
				route.State, route.Reason = routeState(r.stored.conditionsFor(ref), r.generation)
			}
			all = append(all, route)
		}
	}
	w.replica.SetRoutes(proxies.NewRoutes(all))
}

// parentName is NAMESPACE/NAME[:PORT], where the port is a number or a name.
func parentName(routeNamespace string, ref gatewayv1.ParentReference) string {
	name := fmt.Sprintf("%s/%s", ptr.Deref(ref.Namespace, gatewayv1.Namespace(routeNamespace)), ref.Name)
	switch {
	case ref.Port != nil:
		return fmt.Sprintf("%s:%d", name, *ref.Port)
	case ref.SectionName != nil:
		return fmt.Sprintf("%s:%s", name, *ref.SectionName)
	}
	return name
}

// routeState names the worst thing that the conditions of a parent say.
func routeState(all []metav1.Condition, generation int64) (state proxies.RouteState, reason string) {
	programmed := meta.FindStatusCondition(all, conditions.Programmed)
	reasonOf := func(kind string) string { return meta.FindStatusCondition(all, kind).Reason }
	switch {
	case programmed == nil || programmed.ObservedGeneration != generation:
		return proxies.RoutePending, ""
	case meta.IsStatusConditionFalse(all, conditions.Accepted):
		return proxies.RouteRefused, reasonOf(conditions.Accepted)
	case programmed.Reason == conditions.ReasonRejected:
		return proxies.RouteRejected, ""
	case meta.IsStatusConditionTrue(all, conditions.PartiallyInvalid):
		return proxies.RoutePartlyInvalid, ""
	case meta.IsStatusConditionFalse(all, conditions.ResolvedRefs):
		return proxies.RouteUnresolved, reasonOf(conditions.ResolvedRefs)
	case programmed.Status != metav1.ConditionTrue:
		return proxies.RoutePending, ""
	}
	return proxies.RouteProgrammed, ""
}
