package mesh_test

import (
	"strings"
	"testing"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/analysis/explain"
	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/translate"
)

func TestHostID(t *testing.T) {
	for name, want := range map[string]mesh.ID{
		"web.shop":                   shop("web"),
		"web.shop.svc":               shop("web"),
		"web.shop.svc.cluster.local": shop("web"),
		"example.com":                {Namespace: "com", Name: "example"},
		"api.example.com":            {Name: "api.example.com"},
		"web.shop.svc.other":         {Name: "web.shop.svc.other"},

		"web": {}, "a.b.": {}, "a.b..c": {}, "*.a.b": {}, "a.b.C": {}, "10.0.0.1": {}, strings.Repeat("a.", 127) + "b": {},
	} {
		got, ok := mesh.DefaultOptions().HostID(name)
		assert.Equal(t, want, got, name)
		assert.Equal(t, want != mesh.ID{}, ok, name)
	}
}

func TestAHostMayHaveAnyDNSName(t *testing.T) {
	id := mesh.ID{Name: "api.example.com"}
	m := mesh.Compile(gatewayOptions(), bothFrontEnds, []*object.Object{
		serviceObject(t, "a"), forward{host: id, to: "a", domains: []string{"shop.test"}}.named("api"),
	})
	h := m.Host(id)
	require.NotNil(t, h)
	assert.Empty(t, lint.All(m))
	assert.Equal(t, []string{"/api.example.com [shop.test]:0>80"}, gatewayView(m), "its object's namespace holds the grant")

	resources := translate.Host(m.Options, h, (&translate.Proxy{}).Audience(h)).Resources
	require.Len(t, resources, 1)
	vh := resources[0].(*routev3.VirtualHost)
	assert.Equal(t, "mesh/api.example.com:80", vh.GetName())
	assert.Equal(t, []string{"api.example.com", "api.example.com:80", "api.example.com.", "api.example.com.:80"}, vh.GetDomains())
	assert.Equal(t, id, cache.Of(m).TableHost(vh.GetName()))

	for _, domain := range vh.GetDomains() {
		result, err := explain.Explain(m, explain.Request{URL: "http://" + domain + "/", Caller: mesh.Caller{Namespace: "bank"}})
		require.NoError(t, err)
		require.Len(t, result.Destinations, 1, domain)
		assert.Equal(t, "shop/a", result.Destinations[0].Workload())
	}
}

func TestNoHostTakesTheNameOfAService(t *testing.T) {
	id := mesh.ID{Name: "a.shop.svc"}
	m := mesh.Compile(mesh.DefaultOptions(), bothFrontEnds, []*object.Object{serviceObject(t, "a"), forward{host: id, to: "a"}.named("x")})
	assert.Nil(t, m.Host(id))
}
