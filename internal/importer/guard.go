package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// This file finds what may guard a route, such as a login or a list of allowed addresses.
// None of that carries over, so a host with such a route is not published.

// guardWords mark an annotation that may guard a route or a Gateway.
var guardWords = []string{
	"allowlist", "auth", "authentication", "authn", "authorization", "authz", "middlewares", "oauth", "plugins", "whitelist",
}

// istioGuardKinds pick pods by their labels, and the input does not have those of a gateway's pods.
var istioGuardKinds = []string{"AuthorizationPolicy", "EnvoyFilter", "RequestAuthentication", "WasmPlugin"}

// target is the objects that a guard applies to. An empty field means all.
type target object.Ref

// targetKinds are what a route's requests pass through. Namespace and GatewayClass stand for many of them.
var targetKinds = []object.Kind{"HTTPRoute", "GRPCRoute", "VirtualService", "Gateway", "Service", "Namespace", "GatewayClass"}

// addGuard notes where a target is named. Of several places it keeps the same one, whatever the order of the input.
func (in *input) addGuard(t target, at *field) {
	earlier := in.guards[t]
	if earlier == nil || cmp.Or(at.source.Compare(earlier.source.Ref), cmp.Compare(at.path(), earlier.path())) < 0 {
		in.guards[t] = at
	}
}

// addTargets notes all that an object of an unknown kind targets, and returns the fields that say so.
func (in *input) addTargets(s *source, doc *manifest.Document) []*field {
	data, err := doc.JSON()
	if err != nil {
		s.root.reject(codeInvalid, err.Error(), objectLost, "correct the document")
		return nil
	}
	spec := parse(s, data).get("spec")
	references := targetReferences(spec, false)
	for _, f := range references {
		kind := object.Kind(f.get("kind").text())
		t := target{Kind: kind, Namespace: cmp.Or(f.get("namespace").text(), s.Namespace), Name: f.get("name").text()}
		switch kind {
		case "Namespace":
			t = target{Namespace: cmp.Or(t.Name, t.Namespace)}
		case "GatewayClass":
			t = target{}
		default:
		}
		in.addGuard(t, f)
	}
	if len(references) == 0 && slices.Contains(istioGuardKinds, doc.Kind) {
		t := target{Namespace: s.Namespace}
		if s.Namespace == rootNamespace || selectsGateway(spec) {
			t = target{}
		}
		in.addGuard(t, spec)
	}
	return references
}

// targetReferences finds the references below a member such as targetRef, targetRefs or targetSelectors.
func targetReferences(f *field, belowTarget bool) []*field {
	if belowTarget && slices.Contains(targetKinds, object.Kind(f.get("kind").text())) {
		return []*field{f}
	}
	var all []*field
	for _, key := range slices.Sorted(maps.Keys(f.members)) {
		all = append(all, targetReferences(f.members[key], belowTarget || strings.HasPrefix(key, "target"))...)
	}
	for _, item := range f.items {
		all = append(all, targetReferences(item, belowTarget)...)
	}
	return all
}

// selectsGateway reports whether the labels in an Istio selector speak of a gateway, whose pods may be in any namespace.
func selectsGateway(spec *field) bool {
	selectors := fmt.Sprint(spec.get("selector").value, spec.get("workloadSelector").value)
	return strings.Contains(selectors, "gateway") || strings.Contains(selectors, "ingress")
}

// guardOf returns what may guard an attachment, or nil.
func (c *converter) guardOf(a attachment) *field {
	g := a.listener.gateway
	passed := []object.Ref{a.parent.source.Ref, {Kind: "Gateway", Namespace: g.namespace, Name: g.name.name}}
	for _, e := range a.entries {
		// The rule of a delegate is in another object than the route.
		passed = append(passed, e.rule.source.Ref)
		for _, d := range destinations(&e.action) {
			passed = append(passed, object.Ref{Kind: "Service", Namespace: d.Stack, Name: d.Service})
		}
	}
	for _, ref := range passed {
		for _, t := range []target{target(ref), {Kind: ref.Kind, Namespace: ref.Namespace}, {Namespace: ref.Namespace}, {}} {
			if guard := c.guards[t]; guard != nil {
				return guard
			}
		}
	}
	return nil
}

// unguarded reports whether a domain can be published without taking a guard away from one of its routes.
// Leaving out only that route would hand its requests to the others.
func (c *converter) unguarded(domain string, attached []attachment) bool {
	ok := true
	for _, a := range attached {
		guard := c.guardOf(a)
		if guard == nil {
			continue
		}
		ok = false
		a.parent.reject(codeExposes, fmt.Sprintf("%s may guard this route (%s) and does not carry over", guard.source.Ref, guard.path()),
			fmt.Sprintf("the RouteSet for %s is not published", domain),
			"once the host is safe without it, add the domain to the RouteSet's annotation "+publicDomain)
	}
	return ok
}
