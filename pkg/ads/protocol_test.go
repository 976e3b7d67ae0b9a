package ads

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/object"
)

func service(name string, addresses ...string) string {
	var endpoints []string
	for _, a := range addresses {
		endpoints = append(endpoints, "{addresses: ["+a+"]}")
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: http, port: 80}], endpoints: [%[2]s]}`, name, strings.Join(endpoints, ", "))
}

func routeSet(name, rule string) string {
	return fmt.Sprintf("{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, metadata: {name: %s}, spec: {routes: [%s]}}", name, rule)
}

func (r *rig) parse(documents ...string) []object.Change { return parse(r.t, documents...) }

func parse(t require.TestingT, documents ...string) []object.Change {
	text := strings.NewReader(strings.Join(documents, "\n---\n"))
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Namespace: "shop", Stdin: text})
	require.NoError(t, err)
	require.Empty(t, findings)
	return object.Added(objects)
}

func (r *rig) put(documents ...string) { r.apply(r.parse(documents...)) }

func deleted(changes []object.Change) []object.Change {
	for i := range changes {
		changes[i].Object = nil
	}
	return changes
}

// shop has web in front of a, and a proxy that has called web.
func shop(t *testing.T, hosts node.Hosts) (*rig, *proxy) {
	r := newRig(t)
	r.put(service("a", "192.0.2.1"), service("b", "192.0.2.2"), routeSet("web", "{to: [{service: a}]}"))
	p := r.proxy(true, hosts)
	p.settle()
	p.call("web")
	p.settle()
	return r, p
}

func TestAMoveSendsClustersThenEndpointsThenRoutesAndRemovesLast(t *testing.T) {
	r, p := shop(t, node.Called)
	r.apply(append(r.parse(routeSet("web", "{to: [{service: b}]}")), deleted(r.parse(service("a")))...))
	assert.Equal(t, []mesh.ID{{Namespace: "shop", Name: "web"}}, p.status().Lagging)
	assert.Equal(t, []string{"clusters +shop/b:80", "endpoints +shop/b:80", "virtualHosts +mesh/web.shop:80"}, p.settle())
	assert.True(t, p.status().InSync)
	r.pass(14 * time.Second)
	assert.Empty(t, p.settle(), "the old cluster keeps its endpoints, though its Service is gone")
	r.pass(2 * time.Second)
	assert.Equal(t, []string{"clusters -shop/a:80"}, p.settle())
}

func TestAClusterOutlivesTheDelayOfItsRoute(t *testing.T) {
	r, p := shop(t, node.Called)
	r.put(routeSet("web", "{to: [{service: a}], fault: {percentage: 1, delayMillis: 60000}}"))
	p.settle()
	r.put(routeSet("web", "{to: [{service: b}]}"))
	p.settle()
	r.pass(70 * time.Second)
	assert.Empty(t, p.settle())
	r.pass(6 * time.Second)
	assert.Equal(t, []string{"clusters -shop/a:80"}, p.settle())
}

func TestEndpointsAreEmptiedOnlyAfterTheRoutesHaveLeft(t *testing.T) {
	r, p := shop(t, node.All)
	r.put(routeSet("web", "{to: [{service: b}]}"), service("a"))
	assert.Equal(t, []string{"virtualHosts +mesh/web.shop:80", "endpoints +shop/a:80"}, p.settle())
}

func TestANewClusterHasEndpointsThoughItsServiceGoesWhileItWarms(t *testing.T) {
	r, p := shop(t, node.Called)
	r.put(routeSet("web", "{to: [{service: b}]}"))
	p.wake()
	r.apply(append(r.parse(routeSet("web", "{to: [{service: a}]}")), deleted(r.parse(service("b")))...))
	p.finish()
}

func TestAChangeWakesOnlyTheStreamsThatHoldIt(t *testing.T) {
	r, p := shop(t, node.Called)
	r.put(service("b", "192.0.2.3"), routeSet("other", "{to: [{service: a}]}"))
	assert.False(t, p.wake())
	r.put(service("a", "192.0.2.4"))
	assert.Equal(t, []string{"endpoints +shop/a:80"}, p.settle())
}

func TestASlowProxyJumpsToTheNewestSnapshot(t *testing.T) {
	r, p := shop(t, node.All)
	for weight := range 20 {
		r.put(routeSet("web", fmt.Sprintf("{to: [{service: a}, {service: b, weight: %d}]}", weight+1)))
		p.wake()
	}
	assert.Equal(t, []string{"virtualHosts +mesh/web.shop:80", "virtualHosts +mesh/web.shop:80"}, p.settle())
	p.checkConverged()
}

func TestARejectionHoldsBackOnlyItsHost(t *testing.T) {
	for _, delta := range []bool{true, false} {
		r := newRig(t)
		r.put(service("a", "192.0.2.1"), routeSet("bad", "{to: [{service: a, revision: v1}]}"))
		p := r.proxy(delta, node.All)
		p.settle()
		before := p.held[p.table()]["mesh/bad.shop:80"].version
		p.rejects = func(_ kind, r resource) bool { return r.name == "mesh/bad.shop:80" && r.version != before }
		r.put(routeSet("bad", "{to: [{service: a}]}"), routeSet("good", "{to: [{service: a}]}"), routeSet("also", "{to: [{service: a}]}"))
		p.settle()
		assert.NotEmpty(t, p.hostFor("good"))
		assert.NotEmpty(t, p.hostFor("also"))
		assert.Equal(t, map[mesh.ID]string{{Namespace: "shop", Name: "bad"}: "mesh/bad.shop:80: refused, "}, p.status().Rejected)
		r.pass(time.Hour)
		assert.Empty(t, p.settle(), "nothing is sent again, and the old route keeps its cluster")

		r.put(routeSet("bad", "{to: [{service: a, revision: v1}]}"))
		p.settle()
		assert.Empty(t, p.status().Rejected)
		assert.True(t, p.status().InSync, "%+v", p.status())
	}
}

func TestARejectedClusterHoldsBackOnlyTheHostsThatNameIt(t *testing.T) {
	r, p := shop(t, node.All)
	p.rejects = func(_ kind, r resource) bool { return r.name == "shop/a:80?rev=v2" }
	r.put(routeSet("web", "{to: [{service: a, revision: v2}]}"), routeSet("good", "{to: [{service: a, revision: v3}]}"))
	assert.Equal(t, []string{"clusters +shop/a:80?rev=v3 +shop/a:80?rev=v2", "endpoints +shop/a:80?rev=v3", "virtualHosts +mesh/good.shop:80"},
		p.settle())
	assert.Equal(t, []mesh.ID{{Namespace: "shop", Name: "web"}}, p.status().Lagging)
}

func TestARestartSendsNoResourceAgain(t *testing.T) {
	for _, hosts := range []node.Hosts{node.All, node.Called} {
		r, p := shop(t, hosts)
		p.call("nowhere")
		p.settle()
		r.restart()
		p.connect()
		assert.Equal(t, []string{"clusters"}, p.settle())
		r.pass(time.Hour)
		assert.Empty(t, p.settle())
		p.checkConverged()
	}
}

func TestANewProxyStartsWithWhatItsWorkloadCalled(t *testing.T) {
	r, _ := shop(t, node.Called)
	second := r.proxy(true, node.Called)
	second.settle()
	assert.NotEmpty(t, second.hostFor("web"))
	assert.Empty(t, second.hostFor("b"))
}

func TestAProxyKeepsItsHostsWhenTheMeshOutgrowsTheLimit(t *testing.T) {
	r := newRig(t)
	r.put(plainServices(1)...)
	fit := FullMeshCost / r.server.Snapshot().Cost
	r.put(plainServices(fit)...)
	p := r.proxy(true, node.Auto)
	p.settle()
	assert.NotEmpty(t, p.hostFor("*"), "a proxy with every host never waits")
	r.put(service("extra"))
	assert.Equal(t, []string{"virtualHosts +mesh/-"}, p.settle())
	assert.Equal(t, fit, p.status().Hosts)
	p.call("extra")
	assert.Equal(t, []string{"clusters +shop/extra:80", "endpoints +shop/extra:80", "virtualHosts +mesh/extra.shop:80"}, p.settle())
}

func TestJunkNamesCostBoundedMemoryAndALaterHostStillArrives(t *testing.T) {
	r, p := shop(t, node.Called)
	e := p.stream.session.(*envoy)
	for i := range 3 * maxVHDSRequests {
		// Nothing is acknowledged, so no round can take these off the server's hands.
		junk := []string{fmt.Sprint("mesh/junk", i), fmt.Sprintf("mesh/10.0.%d.%d", i/256, i%256)}
		require.NoError(t, p.stream.turn(&request{kind: virtualHosts, names: junk}))
		require.LessOrEqual(t, len(e.vhdsRequests), maxVHDSRequests+2)
	}
	p.turn(nil)
	p.settle()
	assert.LessOrEqual(t, len(e.scope.names), maxAbsent+1)
	assert.LessOrEqual(t, len(r.server.hub.watchers), maxAbsent+maxAddresses+4, "with web, its endpoints, new names and listeners")
	r.put(service("junk5000"))
	p.settle()
	assert.NotEmpty(t, p.hostFor("junk5000"))
}

func TestAnOverlongNameIsAnsweredAtOnceAndLeavesNothing(t *testing.T) {
	r, p := shop(t, node.Called)
	r.put(routeSet("web", "{to: [{service: b}]}"))
	p.wake()
	e := p.stream.session.(*envoy)
	// The round is under way, so any other name would wait for it.
	p.call(strings.Repeat("x", 60_000))
	p.send()
	assert.Empty(t, e.vhdsRequests)
	assert.Equal(t, virtualHosts, p.updates[len(p.updates)-1].kind)
	p.settle()
	p.checkConverged()
	assert.Nil(t, e.scope.overflow)
}

func TestARejectionCountsThoughARefusalFollowsIt(t *testing.T) {
	r, p := shop(t, node.Called)
	p.rejects = func(k kind, _ resource) bool { return k == virtualHosts }
	r.put(routeSet("web", "{to: [{service: a}], timeoutMillis: 5}"))
	p.wake()
	p.call(strings.Repeat("x", 60_000))
	p.send()
	require.Len(t, p.updates, 2)
	p.settle()
	assert.Contains(t, p.status().Rejected, mesh.ID{Namespace: "shop", Name: "web"})
}

func TestSotWAnswersUnknownEndpointsAndIgnoresStaleNonces(t *testing.T) {
	r := newRig(t)
	r.put(service("a", "192.0.2.1"))
	p := r.proxy(false, node.All)
	p.settle()
	p.turn(&request{kind: endpoints, names: []string{"shop/a:80", "unheard-of"}})
	require.Len(t, p.updates, 1)
	assert.Equal(t, "unheard-of", p.updates[0].resources[0].name)
	p.turn(&request{kind: endpoints, names: []string{"shop/a:80", "unheard-of"}, nonce: 1, rejection: "stale"})
	assert.Len(t, p.updates, 1)
	assert.True(t, p.stream.types[endpoints].busy())
	assert.Empty(t, p.stream.types[endpoints].rejection)
}
