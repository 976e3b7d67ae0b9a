package proxies

import (
	"cmp"
	"fmt"
	"io"
	"slices"
)

// maxRoutes bounds the routes that a Lease lists.
const maxRoutes = 100

// ServeRoutesHint says how to end RouteIgnored.
const ServeRoutesHint = "set the chart value gatewayAPI.serviceParents=true, which passes --service-parents to xds serve"

// RouteState sums up the conditions of one parent of a route.
type RouteState string

// The states of a route.
const (
	RouteRefused       RouteState = "refused"
	RouteRejected      RouteState = "rejected"
	RoutePartlyInvalid RouteState = "partly-invalid"
	RouteUnresolved    RouteState = "unresolved"
	RoutePending       RouteState = "pending"
	RouteIgnored       RouteState = "ignored"
	RouteProgrammed    RouteState = "programmed"
)

var worstRouteStateFirst = []RouteState{
	RouteRefused, RouteRejected, RoutePartlyInvalid, RouteUnresolved, RoutePending, RouteIgnored, RouteProgrammed,
}

// Route is an HTTPRoute or a GRPCRoute with one of its Service parents.
type Route struct {
	// Route is KIND NAMESPACE/NAME, and Parent NAMESPACE/NAME[:PORT].
	Route  string     `json:"route"`
	Parent string     `json:"parent"`
	State  RouteState `json:"state"`
	// Reason is that of the condition behind RouteRefused or RouteUnresolved.
	Reason string `json:"reason,omitempty"`
}

// Routes counts routes, once for each Service parent, and lists the worst.
type Routes struct {
	Count  int     `json:"count"`
	Listed []Route `json:"listed"`
}

// NewRoutes sorts all, and keeps what fits a Lease. It returns nil if there are none.
func NewRoutes(all []Route) *Routes {
	if len(all) == 0 {
		return nil
	}
	slices.SortFunc(all, func(a, b Route) int {
		return cmp.Or(cmp.Compare(slices.Index(worstRouteStateFirst, a.State), slices.Index(worstRouteStateFirst, b.State)),
			cmp.Compare(a.Route, b.Route), cmp.Compare(a.Parent, b.Parent))
	})
	return &Routes{Count: len(all), Listed: slices.Clone(all[:min(len(all), maxRoutes)])}
}

// writeRoutes lists the routes, and returns the notes about them.
func writeRoutes(table io.Writer, routes *Routes) (notes []string) {
	fmt.Fprintln(table, "\nROUTE\tPARENT\tSTATE")
	for _, r := range routes.Listed {
		state := string(r.State)
		if r.Reason != "" {
			state += " (" + r.Reason + ")"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", printable(r.Route), printable(r.Parent), printable(state))
	}
	if more := routes.Count - len(routes.Listed); more > 0 {
		notes = append(notes, fmt.Sprintf("%d more routes are left out. None is in a worse state than the last one listed.", more))
	}
	if slices.ContainsFunc(routes.Listed, func(r Route) bool { return r.State == RouteIgnored }) {
		notes = append(notes, "Routes whose parent is a Service are ignored, as they may be meant for another mesh. "+
			"To serve them, "+ServeRoutesHint+".")
	}
	return notes
}
