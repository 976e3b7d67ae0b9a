package debug

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// hostView is one port of a host, ready to draw.
type hostView struct {
	ID    mesh.ID  `json:"id"`
	Names []string `json:"names"`
	Ports []uint16 `json:"ports,omitempty"`
	Port  uint16   `json:"port,omitempty"`
	// Captured is false for a port that only the explicit proxy listener routes.
	Captured bool              `json:"captured"`
	Routes   []routeView       `json:"routes,omitempty"`
	Findings []diag.Diagnostic `json:"findings,omitempty"`
}

type routeView struct {
	// Index is -1 for what follows the last rule.
	Index int    `json:"index"`
	Name  string `json:"name,omitempty"`
	// Route names the object and the field of a rule that is not a RouteSet's.
	Route string `json:"route,omitempty"`
	object.Position
	// Matches are alternatives, each a list of conditions.
	Matches [][]phrase `json:"matches,omitempty"`
	Actions []phrase   `json:"actions,omitempty"`
	// Unreached says that an earlier rule takes all that this one would.
	Unreached bool         `json:"unreached,omitempty"`
	Targets   []targetView `json:"targets"`
}

// targetView is where a share of a route's requests ends.
type targetView struct {
	// Kind is backend, mirror, answer or broken.
	Kind    string  `json:"kind"`
	Percent float64 `json:"percent"`
	Title   string  `json:"title"`
	Detail  string  `json:"detail"`
	// Service and Health are set for a backend in the mesh.
	Service mesh.ID `json:"service,omitzero"`
	Health  *health `json:"health,omitempty"`
}

type health struct {
	Ready    int `json:"ready"`
	Draining int `json:"draining"`
	NotReady int `json:"notReady"`
}

// viewHost shows the port of the given number, or else the first.
func viewHost(model *mesh.Model, h *mesh.Host, port string) hostView {
	v := hostView{ID: h.ID, Names: []string{h.Hostname()}, Findings: lint.New(model).Findings(h)}
	for _, ref := range h.RuleObjects() {
		v.Findings = append(diag.Problems(model.Object(ref)), v.Findings...)
	}
	for _, address := range h.Addresses {
		v.Names = append(v.Names, address.String())
	}
	for _, public := range h.Public {
		if public.Port == 0 {
			v.Names = append(v.Names, public.Domains...)
		}
	}
	if len(h.Ports) == 0 {
		return v
	}
	chosen := &h.Ports[0]
	for i, p := range h.Ports {
		v.Ports = append(v.Ports, p.Number)
		if strconv.Itoa(int(p.Number)) == port {
			chosen = &h.Ports[i]
		}
	}
	v.Port, v.Captured = chosen.Number, chosen.Captured
	covered := false
	for i := range chosen.Routes {
		route := &chosen.Routes[i]
		view := routeView{
			Index:   route.Index,
			Name:    route.Name,
			Matches: describeMatches(route.Matches),
			Actions: describeActions(route),
			Targets: targets(model, route),
		}
		if !route.IsWritten() && covered {
			break
		}
		if route.IsWritten() {
			view.Position = model.Locate(route.Place())
		} else {
			view.Index = -1
		}
		if route.Part != nil && route.IsWritten() {
			view.Route = route.Origin.Object.String() + " " + strings.TrimPrefix(route.Place().Field, "spec.")
		}
		view.Unreached = slices.ContainsFunc(v.Findings, func(d diag.Diagnostic) bool {
			return d.Code == lint.CodeUnreachableRule && d.Object == route.Origin.Object && d.Field == route.Place().Field
		})
		covered = covered || view.Matches == nil || route.Part != nil && takesPort(route.Matches[0])
		v.Routes = append(v.Routes, view)
	}
	return v
}

// takesPort reports whether a match has no condition but the port.
func takesPort(m mesh.Match) bool {
	m.Port = 0
	return describeMatches([]mesh.Match{m}) == nil
}

func targets(model *mesh.Model, route *mesh.Route) []targetView {
	var all []targetView
	passed := 100 - route.Fault.AbortPercent
	switch {
	case passed == 0:
	case route.Invalid:
		all = append(all, targetView{Kind: "broken", Percent: passed, Title: "500", Detail: "the rule is invalid"})
	case route.Respond != nil:
		all = append(all, targetView{
			Kind: "answer", Percent: passed, Title: "Answer " + strconv.Itoa(route.Respond.Status), Detail: route.Respond.Body,
		})
	case route.Redirect != nil:
		all = append(all, targetView{
			Kind: "answer", Percent: passed, Title: "Redirect " + strconv.Itoa(route.Redirect.Code), Detail: describeRedirect(route.Redirect),
		})
	default:
		for backend, use := range route.Targets() {
			all = append(all, target(model, route, backend, use, passed))
		}
	}
	if fault := route.Fault; fault.AbortPercent > 0 {
		all = append(all, targetView{
			Kind: "broken", Percent: fault.AbortPercent, Title: fmt.Sprint("Abort ", fault.HTTPStatus), Detail: "injected fault",
		})
	}
	return all
}

func target(model *mesh.Model, route *mesh.Route, backend mesh.Backend, use mesh.Use, passed float64) targetView {
	t := targetView{
		Kind: "backend", Percent: use.Fraction * passed,
		Title: strings.TrimSuffix(backend.Service.String()+":"+backend.Revision, ":"), Detail: fmt.Sprint("port ", backend.Port),
	}
	if use.Mirror {
		t.Kind = "mirror"
	}
	if len(backend.Except) > 0 {
		t.Detail += ", all but " + strings.Join(backend.Except, ", ")
	}
	switch {
	case use.Unresolved != "":
		t.Kind, t.Detail = "broken", fmt.Sprint(route.UnresolvedStatus(), ": ", use.Unresolved)
	case backend.DNS != "":
		t.Detail += " of " + backend.DNS
	default:
		t.Service, t.Health = backend.Service, &health{}
		for _, e := range model.Endpoints(backend.Service).Of(backend) {
			switch e.Health {
			case mesh.Ready:
				t.Health.Ready++
			case mesh.Draining:
				t.Health.Draining++
			case mesh.NotReady:
				t.Health.NotReady++
			}
		}
	}
	return t
}
