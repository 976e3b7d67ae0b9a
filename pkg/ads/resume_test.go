package ads

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/node"
)

func inBothProtocols(t *testing.T, test func(t *testing.T, delta bool)) {
	t.Helper()
	for _, delta := range []bool{true, false} {
		t.Run(protocolName(delta), func(t *testing.T) { test(t, delta) })
	}
}

func TestAnAliasThatNamesARemovedHostIsAnsweredAfterTheRemoval(t *testing.T) {
	r, p := shop(t, node.Called)
	p.call("b.shop:80")
	p.settle()
	r.record(deleted(r.parse(service("b"))))
	p.restartAndConnect()
	assert.Equal(t, []string{"clusters", "virtualHosts -mesh/b.shop:80", "virtualHosts +mesh/b.shop:80"}, p.settle())
	p.finish()
}

func TestAWarmingClusterIsAnsweredAndTheOldOneKeepsItsEndpoints(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, delta bool) {
		r := newRig(t)
		r.put(service("a", "192.0.2.1"), routeSet("web", "{to: [{service: a}]}"))
		p := r.proxy(delta, node.All)
		p.settle()
		r.put(service("a"), service("b", "192.0.2.2"), routeSet("web", "{to: [{service: b}]}"))
		p.wake()
		p.receive()
		require.Equal(t, []string{"shop/b:80"}, p.warming())
		p.restartAndConnect()
		got := p.settle()
		assert.Equal(t, "endpoints +shop/b:80", got[0])
		assert.Equal(t, "endpoints +shop/a:80", got[len(got)-1])
		p.finish()
	})
}

func TestASotWProxyThatRejectedAClusterKeepsTheOthersOverAReconnect(t *testing.T) {
	r := newRig(t)
	r.put(service("a", "192.0.2.1"), routeSet("web", "{to: [{service: a}]}"), routeSet("bad", "{to: [{service: a, revision: v2}]}"))
	p := r.proxy(false, node.All)
	p.rejects = func(_ kind, r resource) bool { return r.name == "shop/a:80?rev=v2" }
	p.settle()
	r.record(append(r.parse(service("b", "192.0.2.2"), routeSet("web", "{to: [{service: b}]}")), deleted(r.parse(service("a")))...))
	p.restartAndConnect()
	p.settle()
	assert.Contains(t, p.held[clusters], "shop/a:80")
	assert.Contains(t, p.named(), "shop/b:80")
}

func TestAnUntimedRetryKeepsOnlyItsOwnCluster(t *testing.T) {
	r, p := shop(t, node.Called)
	r.put(service("c", "192.0.2.3"), routeSet("web", "{to: [{service: a}], retry: {attempts: 2}}"))
	p.settle()
	// The retry goes before its cluster does.
	for _, service := range []string{"a", "b", "c"} {
		r.put(routeSet("web", fmt.Sprintf("{to: [{service: %s}]}", service)))
		p.settle()
	}
	r.pass(time.Minute)
	assert.Equal(t, []string{"clusters -shop/b:80"}, p.settle())
	r.pass(time.Hour)
	assert.Equal(t, []string{"clusters -shop/a:80"}, p.settle())
}

// behind has a proxy that saw web move from a to b and late appear, and has reconnected to a cut-off replica that saw neither.
func behind(t *testing.T, delta bool, hosts node.Hosts) (*rig, *proxy) {
	r := newRig(t)
	r.unordered = false
	r.put(service("a", "192.0.2.1"), service("b", "192.0.2.2"), service("c", "192.0.2.3"), routeSet("web", "{to: [{service: a}]}"))
	seen := len(r.batches)
	r.put(service("b", "192.0.2.4"), service("late", "192.0.2.5"), routeSet("web", "{to: [{service: b}]}"))
	p := r.proxy(delta, hosts)
	p.settle()
	p.call("web")
	p.call("late")
	p.settle()
	r.startReplica(seen, true)
	p.connect()
	return r, p
}

func TestAReplicaThatIsBehindChangesNothing(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, delta bool) {
		r, p := behind(t, delta, node.All)
		assert.Empty(t, p.settle())
		r.pass(time.Hour)
		assert.Empty(t, p.settle())
		assert.Equal(t, "holding", p.status().Phase)
		assert.False(t, p.status().InSync)
		r.reconnectReplica()
		p.finish()
	})
}

func TestAReplicaThatIsBehindStillServesWhatIsLacking(t *testing.T) {
	r, p := behind(t, true, node.Called)
	p.call("c")
	p.call("b")
	assert.Equal(t, []string{"clusters +shop/c:80", "endpoints +shop/c:80", "virtualHosts +mesh/b.shop:80 +mesh/c.shop:80"}, p.settle())

	fresh := r.proxy(true, node.All)
	fresh.settle()
	assert.NotEmpty(t, fresh.hostFor("web"))
	fresh.stream.close()
	r.reconnectReplica()
	p.finish()
}

func TestARequestWaitsForTheCatchUpIfItsHostCannotWorkBefore(t *testing.T) {
	for name, c := range map[string]struct{ before, after []string }{
		"it takes the address of a held host": {
			[]string{serviceAt("a", "10.96.0.1")}, []string{serviceAt("a", "10.96.0.2"), serviceAt("web", "10.96.0.1")},
		},
		"it leads to a held cluster that was empty": {
			[]string{service("a")}, []string{service("a", "192.0.2.1"), routeSet("web", "{to: [{service: a}]}")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(c.before...)
			p := r.proxy(true, node.Called)
			p.settle()
			p.call("a")
			p.settle()
			r.record(r.parse(c.after...))
			r.startReplica(len(r.batches), true)
			p.connect()
			p.call("web")
			p.settle()
			assert.True(t, p.aliases["mesh/web"])
			r.reconnectReplica()
			p.finish()
			assert.False(t, p.aliases["mesh/web"])
		})
	}
}

func TestACutOffReplicaThatIsAheadBringsAProxyForward(t *testing.T) {
	inBothProtocols(t, func(t *testing.T, delta bool) {
		r, p := behind(t, delta, node.All)
		r.put(routeSet("web", "{to: [{service: c}]}"))
		r.startReplica(len(r.batches), true)
		p.connect()
		p.finish()
	})
}

func TestARemovalAloneCountsAsNewer(t *testing.T) {
	r, p := shop(t, node.All)
	r.unordered = false
	r.put(routeSet("doomed", "{to: [{service: a}]}"), service("b", "192.0.2.3"))
	p.settle()
	r.apply(deleted(r.parse(routeSet("doomed", ""))))
	p.settle()
	r.startReplica(len(r.batches)-1, true)
	p.connect()
	assert.Empty(t, p.settle())
}

func TestACurrentReplicaOverridesAHigherRevision(t *testing.T) {
	r, p := behind(t, true, node.All)
	// The cluster was restored from a backup, so its revisions have gone back.
	r.cutOff, p.dates = false, map[string]int{}
	p.finish()
	assert.Empty(t, p.hostFor("late"))
}
