package translate

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/routeset/xds/pkg/mesh"
)

// GRPCWarmUp is a route that names the clusters of one table which another lacks. It belongs
// after the last route of from, where no call reaches it, and makes a client load them.
//
// grpc-go starts to use a new table just before its balancer has the table's clusters, and fails the calls in between.
func GRPCWarmUp(from, to *routev3.RouteConfiguration) *routev3.Route {
	route := &routev3.Route{Name: "warm-up", Match: routeMatch(&mesh.Match{}, mesh.Matcher{})}
	if len(from.GetVirtualHosts()) == 0 {
		return route
	}
	named := map[string]bool{}
	unseen := func(table *routev3.RouteConfiguration) (all []split) {
		for _, vh := range table.GetVirtualHosts() {
			for _, r := range vh.GetRoutes() {
				for _, name := range RouteClusters(r) {
					if !named[name] {
						named[name], all = true, append(all, split{cluster: name})
					}
				}
			}
		}
		return all
	}
	unseen(from)
	if added := unseen(to); len(added) > 0 {
		weighted := &routev3.RouteAction_WeightedClusters{WeightedClusters: weightedClusters(added, 100)}
		route.Action = &routev3.Route_Route{Route: &routev3.RouteAction{ClusterSpecifier: weighted}}
	}
	return route
}

// RouteClusters lists the clusters that a route sends requests to.
func RouteClusters(r *routev3.Route) (names []string) {
	if name := r.GetRoute().GetCluster(); name != "" {
		return []string{name}
	}
	for _, c := range r.GetRoute().GetWeightedClusters().GetClusters() {
		names = append(names, c.GetName())
	}
	return names
}
