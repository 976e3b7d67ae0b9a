package routeset_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// compile makes the model of a RouteSet named web and some further documents, and returns it with that host.
func compile(t *testing.T, namespace, spec string, others ...string) (*mesh.Model, *mesh.Host) {
	t.Helper()
	web := "---\n{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, metadata: {name: web}, spec: " + spec + "}"
	stdin := strings.NewReader(strings.Join(append([]string{web}, others...), "\n---\n"))
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Namespace: namespace, Stdin: stdin})
	require.NoError(t, err)
	require.Empty(t, findings)
	model := mesh.Compile(mesh.DefaultOptions(), []mesh.FrontEnd{routeset.FrontEnd{}}, objects)
	return model, model.Host(mesh.ID{Namespace: namespace, Name: "web"})
}

func TestStacksOfRioResolveToHashedNamespaces(t *testing.T) {
	const spec = "{spaceName: prod, stackName: 'prod:web', routes: [{matches: [{from: {stack: db}}], to: [{service: a, stack: db}]}]}"
	own, hashed := object.StackNamespace("prod", "web"), object.StackNamespace("prod", "db")
	service := func(namespace string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: a, namespace: " + namespace + "}, spec: {ports: [{name: http, port: 80}]}}"
	}
	// An object outside its own stack's namespace gets no hash.
	for namespace, want := range map[string]string{own: hashed, "shop": "db"} {
		_, h := compile(t, namespace, spec, service(hashed), service("db"))
		assert.Equal(t, []mesh.Share{{
			Backend:  mesh.Backend{Service: mesh.ID{Namespace: want, Name: "a"}, Port: 80},
			Fraction: 1, Origin: h.Rules[0].Origin.Child(".to[0]"),
		}}, h.Ports[0].Routes[0].Shares)
		assert.Equal(t, []mesh.Source{{Namespace: want}}, h.Sources)
	}
}

func TestAnInvalidRuleKeepsOnlyItsValidConditions(t *testing.T) {
	_, h := compile(t, "shop", `{routes: [
	  {matches: [{path: {regexp: "("}, headers: {x-a: {exact: "1"}, x-b: {prefix: ""}}, port: 81}], redirect: {path: /x}},
	  {matches: [{pth: {prefix: /a}, method: {exact: get}}], redirect: {path: /x}},
	  {redirect: {path: /x}}]}`)
	exact := func(value string) mesh.Matcher { return mesh.Matcher{Kind: mesh.Exact, Value: value} }
	assert.Equal(t, []mesh.Match{{Headers: []mesh.Named{{Name: "x-a", Matcher: exact("1")}}, Port: 81}}, h.Rules[0].Matches)
	assert.Equal(t, []mesh.Match{{Method: exact("GET")}}, h.Rules[1].Matches)
	for i, rule := range h.Rules {
		assert.Equal(t, i < 2, rule.Invalid && rule.Respond.Status == 500 && rule.Redirect == nil, i)
	}
}

func TestEachDestinationHasItsOriginAndItsPart(t *testing.T) {
	model, h := compile(t, "shop", `{routes: [
	  {to: [{service: a, weight: 20}, {service: b}, {revision: v2, port: 81}], mirror: {service: c}, mirrors: [{service: d, percentage: 5}]},
	  {}]}`)
	at := func(name, field string) mesh.Destination {
		return mesh.Destination{Service: mesh.ID{Namespace: "shop", Name: name}, Origin: mesh.Origin{Object: h.RulesFrom, Field: field}}
	}
	own := at("web", "spec.routes[0].to[2]")
	own.Revision, own.Port = "v2", 81

	rules := model.Lowered(h)
	assert.Equal(t, []mesh.WeightedDestination{
		{Destination: at("a", "spec.routes[0].to[0]"), Fraction: 0.2},
		{Destination: at("b", "spec.routes[0].to[1]"), Fraction: 0.4},
		{Destination: own, Fraction: 0.4},
	}, rules[0].To)
	assert.Equal(t, []mesh.MirrorDestination{
		{Destination: at("c", "spec.routes[0].mirror"), Percent: 100},
		{Destination: at("d", "spec.routes[0].mirrors[0]"), Percent: 5},
	}, rules[0].Mirrors)
	assert.Equal(t, []mesh.WeightedDestination{{Destination: at("web", "spec.routes[1].to[0]"), Fraction: 1, Implied: true}}, rules[1].To)
	assert.Equal(t, "spec.routes[1]", rules[1].Written(0).Field)
}
