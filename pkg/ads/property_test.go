package ads

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/internal/meshgen"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/node"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var callable = append([]string{"a", "b.shop", "c.ops", "a-v2", "a:8080", "nowhere", "no_such", strings.Repeat("x", maxAliasBytes)}, meshgen.ClusterIPs...)

// TestAnyInterleaving mixes changes, messages, calls, reconnects and restarts in any order.
// The proxy checks after each update that no route names a cluster which it lacks.
func TestAnyInterleaving(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := newRig(t)
		r.apply(meshgen.Batch(t))
		r.apply(meshgen.Batch(t))
		p := r.proxy(meshgen.Pick(t, true, true, false), meshgen.Pick(t, node.Called, node.Called, node.Auto))
		if meshgen.Pick(t, false, false, true) {
			p.rejects = func(k kind, r resource) bool {
				// A SotW proxy that never took a whole clusters response has no version to come back with, and looks new.
				return k == clusters && (p.delta || p.versions[k] != "") && strings.Contains(r.name, "rev=v2") || k == p.table() && r.name != "mesh/-" && r.version[len(r.version)-1]%4 == 0
			}
		}
		if meshgen.Pick(t, true, false) {
			p.settle()
		}
		for range rapid.IntRange(0, 120).Draw(t, "steps") {
			meshgen.Pick(t,
				func() { p.send() }, func() { p.send() }, func() { p.send() }, func() { p.send() },
				func() { p.receive() }, func() { p.receive() }, func() { p.receive() }, func() { p.receive() },
				func() { p.wake() }, func() { p.wake() },
				func() { r.apply(meshgen.Batch(t)) }, func() { r.apply(meshgen.Batch(t)) },
				func() { p.call(meshgen.Pick(t, callable...)) }, func() { p.call(meshgen.Pick(t, callable...)) },
				func() { r.pass(20 * time.Second) },
				func() { meshgen.Pick(t, func() {}, p.connect, func() { r.restart(); p.connect() })() },
			)()
		}
		p.settle()
		if p.rejects == nil {
			p.checkConverged()
			r.pass(time.Minute)
			p.settle()
			require.ElementsMatch(t, p.named(), slices.Collect(maps.Keys(p.held[clusters])), "clusters that no route names are removed")
			p.checkConverged()
		}
		p.stream.session.close()
		require.Empty(t, p.server.hub.watchers)
	})
}

func (p *proxy) checkConverged() {
	snapshot := p.server.Snapshot()
	require.True(p.t, p.status().InSync, "%+v", p.status())
	want := map[string]string{}
	for _, vh := range append(p.server.Dump("test").VirtualHosts, cache.Placeholder(p.status().Whole).VirtualHosts...) {
		want[vh.Name] = vh.Version
	}
	got := map[string]string{}
	for name, held := range p.held[p.table()] {
		if held.message != nil {
			got[name] = held.version
		}
	}
	require.Equal(p.t, want, got)
	for _, name := range p.named() {
		require.Equal(p.t, snapshot.Assignment(name, p.stream.proxy.Caller).Version, p.held[endpoints][name].version, "the endpoints of %s", name)
	}
	for alias := range p.aliases {
		name := strings.TrimPrefix(alias, "mesh/")
		a, _ := snapshot.Model.Options.ParseAuthority(name, "shop")
		host, _ := snapshot.Model.Resolve(a)
		require.Equal(p.t, host != nil, p.hostFor(name) != "", "whether the proxy holds %s, which it asked for", name)
		require.True(p.t, !p.aliases[alias] || host != nil, "a request for %s still waits", name)
	}
}
