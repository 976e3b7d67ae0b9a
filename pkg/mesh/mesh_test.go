package mesh_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

// doc writes an object. Its kind may be Rio for a Rio Service, and meta starts with its name.
func doc(kind, meta, rest string) string {
	version := map[string]string{
		"RouteSet":      "rio.cattle.io/v1beta1",
		"Rio":           "rio.cattle.io/v1beta1",
		"EndpointSlice": "discovery.k8s.io/v1",
	}[kind]
	if version == "" {
		version = "v1"
	}
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", version, strings.Replace(kind, "Rio", "Service", 1), meta, rest)
}

func compileWith(t *testing.T, options mesh.Options, documents ...string) *mesh.Model {
	t.Helper()
	stdin := strings.NewReader(strings.Join(documents, "\n---\n"))
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Namespace: "shop", Stdin: stdin})
	require.NoError(t, err)
	require.Empty(t, findings)
	return pipeline.Model(options, false, objects)
}

func compile(t *testing.T, documents ...string) *mesh.Model {
	t.Helper()
	return compileWith(t, mesh.DefaultOptions(), documents...)
}

func shop(name string) mesh.ID { return mesh.ID{"shop", name} }

func httpService(name string) string {
	return doc("Service", name, "spec: {ports: [{name: http, port: 80}]}")
}

// split describes the shares of a host's first route.
func split(m *mesh.Model, id mesh.ID) []string {
	var all []string
	for _, s := range m.Host(id).Ports[0].Routes[0].Shares {
		text := fmt.Sprintf("%s:%d %s%v %.4g%%", s.Service, s.Port, s.Revision, s.Except, 100*s.Fraction)
		if s.Unresolved != "" {
			text += " unresolved"
		}
		all = append(all, strings.Replace(text, "[]", "", 1))
	}
	return all
}

func findings(m *mesh.Model) []string {
	var all []string
	for _, d := range m.Diagnostics() {
		all = append(all, d.Code+" "+d.Object.Name+" "+d.Field)
	}
	return all
}

func TestProtocolsAndCapture(t *testing.T) {
	m := compile(t,
		doc("Service", "a", `spec: {ports: [{port: 1, name: tcp, appProtocol: http}, {port: 2, name: grpc-web},
		  {port: 3, name: http, appProtocol: wss},
		  {port: 4, name: mysql-x}, {port: 5, name: metrics}, {port: 6, name: http-x, protocol: UDP},
		  {port: 7, name: other}, {port: 8, name: more}]}`),
		doc("Rio", "a", `spec: {expose: [{port: 7, targetPort: 70, protocol: http2}, {targetPort: 9, protocol: tcp},
		  {port: 4, targetPort: 4, protocol: http}]}`),
		doc("RouteSet", "a", "spec: {routes: [{matches: [{port: 8}]}]}"),
		doc("Service", "only", "spec: {ports: [{port: 9080}]}"), doc("RouteSet", "only", "spec: {routes: [{}]}"),
		doc("Service", "plain", "spec: {ports: [{port: 5432}]}"))
	protocols, captured := map[uint16]mesh.Protocol{}, map[uint16]bool{}
	for _, p := range m.Service(shop("a")).Ports {
		protocols[p.Number] = p.Protocol
	}
	for _, p := range m.Host(shop("a")).Ports {
		captured[p.Number] = p.Captured
	}
	assert.Equal(t, map[uint16]mesh.Protocol{
		1: mesh.HTTP1, 2: mesh.HTTP1, 3: mesh.Opaque, 4: mesh.Opaque, 5: mesh.Undeclared, 7: mesh.HTTP2, 8: mesh.Undeclared, 9: mesh.Undeclared,
	}, protocols)
	assert.Equal(t, map[uint16]bool{1: true, 2: true, 5: false, 7: true, 8: true, 9: false}, captured)
	assert.True(t, m.Host(shop("only")).Ports[0].Captured)
	assert.False(t, m.Host(shop("plain")).Ports[0].Captured)
}

func TestRioSplits(t *testing.T) {
	for revisions, want := range map[string][2][]string{
		"{v2: {weight: 30}, v3: {weight: 20}}": {
			{"shop/a:80 latest 50%", "shop/a:80 v2 30%", "shop/a:80 v3 20%"},
			{"shop/a:80 latest 72%", "shop/a:80 v3 18%", "shop/a:80 v2 10%"},
		},
		"{v2: {weight: 80}, v3: {weight: 80}}": {
			{"shop/a:80 v2 80%", "shop/a:80 v3 20%"},
			{"shop/a:80 latest 18%", "shop/a:80 v3 72%", "shop/a:80 v2 10%"},
		},
		"{v1: {weight: 50}, v2: {promote: true}}": {
			{"shop/a:80 v2 100%"},
			{"shop/a:80 latest 45%", "shop/a:80 v1 45%", "shop/a:80 v2 10%"},
		},
	} {
		m := compile(t, doc("Rio", "a", "spec: {expose: [{targetPort: 80}], revisions: "+revisions+"}"),
			doc("RouteSet", "web", "spec: {routes: [{to: [{service: a}, {service: a, revision: v2, weight: 10}]}]}"))
		assert.Equal(t, want[0], split(m, shop("a")), revisions)
		assert.Equal(t, want[1], split(m, shop("web")), revisions)
	}
}

func TestClaimedNames(t *testing.T) {
	rio := func(name, revision string) string {
		return doc("Rio", name, "spec: {expose: [{targetPort: 80}], revisions: {"+revision+": {}}}")
	}
	withIP := func(name string) string {
		return doc("Service", name, "spec: {clusterIP: 10.96.0.1, ports: [{port: 80}]}")
	}
	m := compile(t, rio("a-b", "c"), rio("a", "b-c"), rio("x", "v2"), httpService("x-v2"), withIP("second"), withIP("first"))
	assert.Equal(t, []string{"shop/a:80 b-c 100%"}, split(m, shop("a-b-c")))
	assert.Equal(t, []string{"shop/x-v2:80  100%"}, split(m, shop("x-v2")))
	assert.Len(t, m.Host(shop("first")).Addresses, 1)
	assert.Empty(t, m.Host(shop("second")).Addresses)
	assert.Equal(t, []string{
		"name-claimed a-b spec.revisions[c]", "name-claimed x spec.revisions[v2]", "name-claimed second spec.clusterIP",
	}, findings(m))
}

func TestExternalNames(t *testing.T) {
	external := func(name, target string) string {
		return doc("Service", name, "spec: {type: ExternalName, externalName: "+target+"}")
	}
	to := func(name string) string {
		return doc("RouteSet", "to-"+name, "spec: {routes: [{to: [{service: "+name+"}]}]}")
	}
	documents := []string{
		httpService("a"), httpService("b"), doc("RouteSet", "a", "spec: {routes: [{to: [{service: b}]}]}"),
		external("alias", "a.shop.svc.cluster.local."), external("outside", "example.com"), external("loop", "loop.shop.svc"),
		to("alias"), to("outside"), to("loop"),
	}
	m := compile(t, documents...)
	assert.Equal(t, []string{"shop/b:80  100%"}, split(m, shop("alias")), "as a host, an alias has its target's rules")
	assert.Equal(t, []string{"shop/a:80  100%"}, split(m, shop("to-alias")), "as a destination, it is its target's Service")
	assert.Equal(t, []string{"external-name to-outside spec.routes[0].to[0]", "external-name to-loop spec.routes[0].to[0]"}, findings(m))
	assert.Empty(t, m.Host(shop("outside")).Ports)

	options := mesh.DefaultOptions()
	options.ExternalNames = true
	assert.Equal(t, "example.com", compileWith(t, options, documents...).Host(shop("to-outside")).Ports[0].Routes[0].Shares[0].DNS)
}

func TestAnAddressOnlyServiceChangesNothingButTheAddress(t *testing.T) {
	rules := doc("RouteSet", "web", "spec: {routes: [{matches: [{port: 8080}], to: [{service: a}]}]}")
	alone := compile(t, httpService("a"), rules).Host(shop("web"))
	address := doc("Service", "web, labels: {"+mesh.AddressLabel+": 'true'}", "spec: {clusterIP: 10.96.0.1, ports: [{port: 80}]}")
	m := compile(t, httpService("a"), rules, address)
	assert.Equal(t, alone.Ports, m.Host(shop("web")).Ports)
	assert.Equal(t, []netip.Addr{netip.MustParseAddr("10.96.0.1")}, m.Host(shop("web")).Addresses)
	assert.Nil(t, m.Service(shop("web")))
}

func TestCallerOfAPod(t *testing.T) {
	m := compile(t, doc("Service", "edge", "spec: {selector: {tier: front}}"), doc("Service", "other", "spec: {selector: {tier: back}}"),
		doc("Rio", "rio", "spec: {}"),
		doc("Pod", "p, labels: {tier: front, app: front, version: v1, rio.cattle.io/revision: v2}", "spec: {nodeName: n1}"),
		doc("Pod", "q, labels: {rio.cattle.io/service: rio, version: undeclared}", "spec: {}"))
	assert.Equal(t, mesh.Caller{Namespace: "shop", Services: []string{"edge", "front"}, Revision: "v2", Node: "n1"},
		m.Caller(m.Pod(shop("p"))))
	assert.Equal(t, mesh.Latest, m.Caller(m.Pod(shop("q"))).Revision)
}

// FuzzAuthority holds ParseAuthority to be the exact inverse of Domains, which is how Envoy will look the text up.
func FuzzAuthority(f *testing.F) {
	for _, seed := range []string{
		"web", "WEB.shop.:80", "web.shop.svc.cluster.local:8080", "web:080", "10.96.0.1:81", "[fd00::1]", "[FD00:0::1]:80", "web..", "web:0", ":",
		"API.example.com.:81", "a.b.svc.other", "a.b..c", "1.2.3.4.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		options := mesh.DefaultOptions()
		a, ok := options.ParseAuthority(text, "shop")
		if !ok {
			return
		}
		h := &mesh.Host{ID: a.ID}
		if a.Address.IsValid() {
			h.Addresses = []netip.Addr{a.Address}
		}
		domains := options.Domains(h, a.Port, a.Namespace == "shop")
		require.Contains(t, domains, strings.ToLower(text))
		for _, domain := range domains[len(domains)-1:] {
			again, ok := options.ParseAuthority(domain, "shop")
			require.True(t, ok)
			require.Equal(t, a, again)
		}
	})
}
