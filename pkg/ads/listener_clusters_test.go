package ads

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/internal/testing/meshgen"
	"github.com/routeset/xds/pkg/object"
)

func kindsOf(lines []string) (names []string) {
	for _, line := range lines {
		names = append(names, strings.Fields(line)[0])
	}
	return names
}

func TestAListenerFollowsItsClusterAndEndpointsAndTheOldClusterGoesLast(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"))
		p.settle()
		p.put(tcp("x", "b"), service("a"))
		assert.Equal(t, []string{"clusters", "endpoints", "listeners"}, kindsOf(p.settle()))
		p.pass(14 * time.Second)
		assert.Empty(t, p.settle(), "the old cluster keeps its endpoints")
		p.pass(2 * time.Second)
		assert.Equal(t, []string{"clusters"}, kindsOf(p.settle()))
		assert.NotContains(t, p.held[clusters], "shop/a:80")
		p.finish()
	})
}

func TestEndpointsGoAheadOfAListenerFromTheSameChange(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"), publishedRoute("b"))
		p.put(service("b"))
		p.settle()
		// While this is unanswered, other endpoints would wait.
		p.put(service("a", "192.0.2.4"))
		p.wake()
		p.put(tcp("x", "b"), service("b", "192.0.2.2"))
		assert.Equal(t, []string{"endpoints", "endpoints", "listeners"}, kindsOf(p.settle()))
	})
}

func TestAClusterIsEmptiedOnlyAfterTheACKOfTheListenerThatLeftIt(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"), publishedRoute("a"))
		p.settle()
		p.apply(append(deleted(p.parse(tcp("x", "a"))), p.parse(service("a"))...))
		p.wake()
		for p.receive() {
		}
		require.NotContains(t, p.held[listeners], "x")
		assert.False(t, isEmpty(p.held[endpoints]["shop/a:80"]))
		p.settle()
		assert.True(t, isEmpty(p.held[endpoints]["shop/a:80"]), "the route still names it")
	})
}

func TestAProxyThatHasOnlyClustersStartsOnAReplicaThatIsCutOff(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"))
		for !slices.Contains(p.subscriptions, listeners) {
			require.True(t, p.send() || p.receive())
		}
		p.startReplica(len(p.batches), true)
		p.connect()
		p.settle()
		assert.Contains(t, p.held[listeners], "x")
	})
}

func TestAListenersClusterRetiresOnlyAfterTheACKOfItsReplacement(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"))
		p.settle()
		p.rejects = func(k kind, r resource) bool { return k == listeners && r.name == "x" }
		p.put(tcp("x", "b"))
		p.settle()
		// The ACK of another listener alone would say nothing of the one that was rejected.
		p.put(tcp("y", "c"))
		p.settle()
		for range 2 {
			p.pass(time.Hour)
			p.settle()
			assert.Equal(t, []string{"shop/a:80", "shop/c:80"}, p.named())
			assert.False(t, p.status().InSync)
			p.restartAndConnect()
			p.settle()
		}
		p.rejects = nil
		p.put(tcp("x", "dns"))
		p.finish()
	})
}

func TestListenersWaitForAClusterThatWasRejected(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		p := tcpGateway(t, delta, tcp("x", "a"))
		p.settle()
		p.rejects = func(k kind, r resource) bool { return k == clusters && r.name == "shop/b:80" }
		p.put(tcp("x", "b"))
		assert.NotContains(t, kindsOf(p.settle()), "listeners")
		p.pass(time.Hour)
		assert.Empty(t, p.settle())
		assert.False(t, p.status().InSync)
		assert.Contains(t, fmt.Sprint(p.status().Types), "shop/b:80: refused")
		p.put(tcp("x", "c"))
		p.finish()
	})
}

func TestAReconnectKeepsTheClusterOfAListenerThatIsOutdated(t *testing.T) {
	tcp := tcpListeners(t)
	inBothProtocols(t, func(t *testing.T, delta bool) {
		for _, target := range []string{"a", "dns"} {
			p := tcpGateway(t, delta, tcp("x", "c"))
			p.settle()
			// The routes stay the same, so their version cannot tell of this cluster.
			p.put(tcp("x", target))
			p.settle()
			p.rig.record(p.parse(tcp("x", "b")))
			p.restartAndConnect()
			p.settle()
			assert.Equal(t, []string{"shop/b:80"}, p.named())
			assert.Contains(t, p.held[clusters], tcpTargets[target])
			p.finish()
		}
	})
}

func TestTheSimulatorRefusesAListenerWhoseClusterItLacks(t *testing.T) {
	p := tcpGateway(t, true, tcpListeners(t)("x", "a"))
	set := p.listenerSet(p.server.Snapshot(), p.stream.proxy.Profile)
	message, err := set.Listeners[1].Message()
	require.NoError(t, err)
	listener := update{kind: listeners, resources: sotwResources(message)}
	assert.NotEmpty(t, p.take(listener))
	p.send()
	p.receive()
	require.Equal(t, []string{"shop/a:80"}, p.warming())
	assert.NotEmpty(t, p.take(listener))
	p.send()
	p.receive()
	assert.Empty(t, p.take(listener))
}

func TestAnyInterleavingFailsNoConnection(t *testing.T) {
	tcp := tcpListeners(t)
	edit := func(t *rapid.T) []object.Change {
		names := rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "names")
		listener := tcp(meshgen.Pick(t, "x", "y"), meshgen.Pick(t, names[0], names[0], "dns"))
		return meshgen.Pick(t,
			parse(t, listener),
			deleted(parse(t, listener)),
			parse(t, listener, service(names[0], "192.0.2.4"), service(names[1])),
			parse(t, listener, publishedRoute(names[1])),
			parse(t, publishedRoute(names[0]), service(names[0], "192.0.2.5"), service(names[1])),
		)
	}
	check(t, func(t *rapid.T) {
		p := tcpGateway(t, rapid.Bool().Draw(t, "delta"), meshgen.Pick(t, tcp("x", "a"), publishedRoute("a")))
		p.unordered = rapid.Bool().Draw(t, "unordered")
		faults := []func(){p.connect, p.restartAndConnect}
		if rapid.Bool().Draw(t, "stale replicas") {
			p.settle()
			faults = append(faults, p.reconnectReplica, func() {
				p.startReplica(rapid.IntRange(1, len(p.batches)).Draw(t, "seen"), true)
				p.connect()
			})
		}
		interleave(t, p, edit, faults...)
		p.reconnectReplica()
		p.finish()
	})
}
