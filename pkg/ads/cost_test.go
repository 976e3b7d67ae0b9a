package ads

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/node"
)

func plainServices(n int) (documents []string) {
	for i := range n {
		documents = append(documents, service(fmt.Sprint("s", i)))
	}
	return documents
}

// heavyRouteSet costs more than a full mesh may.
func heavyRouteSet(name string) string {
	var rules []string
	for i := range 150 {
		rules = append(rules, fmt.Sprintf("{matches: [{path: {prefix: /p%d}}], to: [{service: a, revision: v%[1]d}]}", i))
	}
	return routeSet(name, strings.Join(rules, ", "))
}

func TestCostChoosesBetweenTheFullMeshAndOnDemand(t *testing.T) {
	for name, c := range map[string]struct {
		documents []string
		full      bool
	}{
		"100 plain Services": {plainServices(100), true},
		"120 plain Services": {plainServices(120), false},
		"one heavy host":     {[]string{service("a"), heavyRouteSet("wide")}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(c.documents...)
			p := r.proxy(true, node.Auto)
			p.settle()
			assert.Equal(t, c.full, p.status().Whole, "the mesh costs %d", r.server.Snapshot().Cost)
		})
	}
}

func TestAHostThatGrowsHeavyStaysOnlyWithItsCallers(t *testing.T) {
	for name, grow := range map[string]func(*rig, *proxy){
		"in a full mesh": func(r *rig, _ *proxy) { r.put(heavyRouteSet("web")) },
		"after the mesh has outgrown its limit": func(r *rig, p *proxy) {
			r.put(plainServices(120)...)
			p.settle()
			r.put(heavyRouteSet("web"))
		},
		"while the proxy is away": func(r *rig, p *proxy) {
			r.put(heavyRouteSet("web"))
			p.connect()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, p := shop(t, node.Auto)
			require.NotEmpty(t, p.hostFor("web"))
			grow(r, p)
			assert.NotContains(t, strings.Join(p.settle(), " "), "rev=")
			assert.Empty(t, p.hostFor("web"))
			assert.NotEmpty(t, p.hostFor("b"))

			p.call("web")
			p.settle()
			r.put(strings.Replace(heavyRouteSet("web"), "/p0", "/edited", 1))
			assert.Equal(t, []string{"virtualHosts +mesh/web.shop:80"}, p.settle())
			p.restartAndConnect()
			assert.Equal(t, []string{"clusters"}, p.settle())
			p.finish()
		})
	}
}
