package gatewayapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

const services = `
{apiVersion: v1, kind: Service, metadata: {name: web},
 spec: {ports: [{name: http, port: 80}, {name: grpc, port: 90}, {name: tcp, port: 91}, {name: other, port: 92}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: bare}, spec: {clusterIP: None, ports: [{name: http, port: 80}]}}
`

const toWeb = `{backendRefs: [{namespace: shop, name: web, port: 80}]}`

var web = mesh.ID{Namespace: "shop", Name: "web"}

func route(kind, metadata, parent, rules string) string {
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {%s},\n"+
		` spec: {parentRefs: [{name: edge}, {group: "", kind: Service, %s}], rules: [%s]}}`+"\n", kind, metadata, parent, rules)
}

func compile(t *testing.T, yaml string) *mesh.Model {
	t.Helper()
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Namespace: "shop", Stdin: strings.NewReader(services + yaml)})
	require.NoError(t, err)
	require.Empty(t, findings)
	return pipeline.Model(mesh.DefaultOptions(), false, objects)
}

func parentOf(t *testing.T, m *mesh.Model, namespace string) mesh.ParentStatus {
	t.Helper()
	parents := m.Parents(object.Ref{Kind: object.HTTPRoute, Namespace: namespace, Name: "r"})
	require.Len(t, parents, 1, "a Gateway gets no entry")
	require.Equal(t, 1, parents[0].Index)
	return parents[0]
}

func TestVerdicts(t *testing.T) {
	const routeSet = "---\n{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, metadata: {name: web}}\n"
	const badMatch = `{matches: [{path: {type: RegularExpression, value: "("}}]}`
	const extension = `{filters: [{type: ExtensionRef, extensionRef: {kind: L, name: l}}]}`
	grpc := route("GRPCRoute", "name: g", "name: web, port: 90", toWeb)
	for _, c := range []struct{ parent, rules, beside, want string }{
		{"name: web", toWeb, "", "Accepted [] []"},
		{"name: web, sectionName: http, port: 80", toWeb, "", "Accepted [] []"},
		{"name: web, sectionName: http, port: 90", toWeb, "", "NoMatchingParent [] []"},
		{"name: absent", toWeb, "", "NoMatchingParent [] []"},
		{"name: Not_A_Name", toWeb, "", "NoMatchingParent [] []"},
		{"name: web, port: 91", toWeb, "", "UnsupportedValue [] []"},
		{"name: web, port: 0", toWeb, "", "UnsupportedValue [] []"},
		{"name: bare", toWeb, "", "UnsupportedValue [] []"},
		{"name: web", toWeb, routeSet, "Conflicted [] []"},
		{"name: web, port: 90", toWeb, grpc, "Conflicted [] []"},
		{"name: web", toWeb, grpc, "Accepted [] []"},
		{"name: web", badMatch, "", "UnsupportedValue [] []"},
		{"name: web", toWeb + "," + badMatch, "", "Accepted [spec.rules[1]] []"},
		{"name: web", `{backendRefs: [{name: absent, port: 80}]}`, "", "Accepted [] [BackendNotFound]"},
		{"name: web", `{backendRefs: [{name: web, port: 91}, {kind: Bucket, name: b}]}`, "", "Accepted [] [UnsupportedProtocol InvalidKind]"},
		{"name: web", toWeb + "," + extension, "", "Accepted [spec.rules[1]] [InvalidKind]"},
	} {
		m := compile(t, route("HTTPRoute", "name: r", c.parent, c.rules)+c.beside)
		parent := parentOf(t, m, "shop")
		var unresolved []mesh.Reason
		for _, ref := range parent.Unresolved {
			unresolved = append(unresolved, ref.Reason)
		}
		assert.Equal(t, c.want, fmt.Sprint(parent.Reason, " ", parent.DroppedRules, unresolved), "%+v", c)
		assert.Equal(t, c.want == "Accepted [] []", len(m.Diagnostics()) == 0, "%+v", c)
		assert.Nil(t, m.Host(mesh.ID{Namespace: "shop", Name: "absent"}), "a route makes no host")
	}
}

func TestTheOlderRouteWinsATie(t *testing.T) {
	m := compile(t, route("HTTPRoute", "name: a", "name: web", toWeb)+
		route("HTTPRoute", `name: b, creationTimestamp: "2026-02-01T00:00:00Z"`, "name: web", toWeb)+
		route("HTTPRoute", `name: c, creationTimestamp: "2026-01-01T00:00:00Z"`, "name: web", toWeb))
	var order string
	for _, rule := range m.Host(web).Rules {
		if rule.IsWritten() {
			order += rule.Origin.Object.Name
		}
	}
	assert.Equal(t, "cba", order)
}

func TestAnInvalidMatchTakesNoRequest(t *testing.T) {
	m := compile(t, route("HTTPRoute", "name: r", "name: web",
		`{matches: [{headers: [{type: RegularExpression, name: a, value: "("}]}, {method: GET}], backendRefs: [{name: web, port: 80}]}`))
	rules := m.Host(web).Rules
	require.Len(t, rules, 2)
	assert.Equal(t, "spec.rules[0].matches[1]", rules[0].Place().Field)
	assert.True(t, rules[0].Forwards())
	assert.False(t, rules[1].IsWritten())
}

func TestAConsumerChangesNothingForOthers(t *testing.T) {
	consumer := route("HTTPRoute", "name: r, namespace: bank", "name: web, namespace: shop, port: 92", `{matches: [{path: {value: /x}}]}`)
	h := compile(t, consumer).Host(web)
	assert.False(t, h.Ports[2].Captured)
	assert.False(t, h.ReadsPaths)
	assert.Equal(t, []mesh.Source{{Namespace: "bank"}}, h.PathReaders)

	large := `{matches: [` + strings.Repeat(`{path: {type: RegularExpression, value: ".{999}"}},`, 64) + `]}`
	yaml := route("HTTPRoute", "name: r", "name: web", toWeb) + consumer
	for i := range 3 {
		yaml += route("HTTPRoute", fmt.Sprintf("name: r%d, namespace: bank", i), "name: web, namespace: shop", large)
	}
	m := compile(t, yaml)
	assert.Equal(t, mesh.UnsupportedValue, parentOf(t, m, "bank").Reason)
	assert.Equal(t, mesh.Accepted, parentOf(t, m, "shop").Reason)
	assert.Len(t, m.Host(web).Rules, 2)
}

func TestValidation(t *testing.T) {
	const prefix = `filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /a}}}]`
	for rule, want := range map[string]string{
		`matchs: []`:                                       "unknown-field matchs",
		`name: Upper`:                                      "bad-name name",
		`matches: [{path: {value: a}}]`:                    "bad-path matches[0].path.value",
		`matches: [{path: {value: /a/../b}}]`:              "bad-path matches[0].path.value",
		`matches: [{path: {type: Prefix}}]`:                "bad-value matches[0].path.type",
		`matches: [{method: get}]`:                         "bad-value matches[0].method",
		`matches: [{headers: [{name: "a b", value: c}]}]`:  "bad-header matches[0].headers[0].name",
		`matches: [{queryParams: [{name: a}]}]`:            "empty-value matches[0].queryParams[0].value",
		`backendRefs: [{name: web}]`:                       "missing-field backendRefs[0].port",
		`backendRefs: [{name: web, port: 80, weight: -1}]`: "out-of-range backendRefs[0].weight",
		`filters: [{type: CORS}]`:                          "missing-field filters[0].cors",
		`filters: [{type: Login}]`:                         "bad-value filters[0].type",
		`timeouts: {request: 1.5s}`:                        "bad-value timeouts.request",
		`timeouts: {request: 1s, backendRequest: 2s}`:      "out-of-range timeouts.backendRequest",
		`retry: {codes: [200]}`:                            "out-of-range retry.codes[0]",
		`sessionPersistence: {sessionName: "a;b"}`:         "bad-name sessionPersistence.sessionName",
		`matches: [{path: {type: Exact}}], ` + prefix:      "conflicting-fields filters[0].urlRewrite.path",

		`filters: [{type: CORS, cors: {allowOrigins: [example.com]}}]`:                               "bad-value filters[0].cors.allowOrigins[0]",
		`filters: [{type: RequestRedirect, requestRedirect: {}}], backendRefs: [{name: a, port: 1}]`: "conflicting-fields backendRefs",
	} {
		found := compile(t, route("HTTPRoute", "name: r", "name: web", "{"+rule+"}")).Invalid()
		if assert.Len(t, found, 1, rule) {
			assert.Equal(t, want, found[0].Code+" "+strings.TrimPrefix(found[0].Field, "spec.rules[0]."), rule)
			assert.Equal(t, 8, found[0].Line, rule)
		}
	}
	for _, method := range []string{`{}`, `{service: a/b}`, `{type: RegularExpression, method: "a$|b"}`} {
		assert.Len(t, compile(t, route("GRPCRoute", "name: r", "name: web", "{matches: [{method: "+method+"}]}")).Invalid(), 1, method)
	}
}
