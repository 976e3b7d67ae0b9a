package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/server/proxies"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/ads"
)

// nodeID returns the ID of a server's proxy for a service.
func nodeID(t *testing.T, server *testbed.Server, service string) string {
	t.Helper()
	var proxies []ads.Proxy
	require.NoError(t, json.Unmarshal([]byte(server.Debug(t, "/debug/proxies").Body), &proxies))
	for _, p := range proxies {
		if p.Caller.Services[0] == service {
			return p.ID
		}
	}
	require.FailNow(t, "no proxy for "+service)
	return ""
}

func testProgrammedAcrossReplicas(t *testing.T, s site) {
	v1, v2 := s.web(t)
	s.Apply(t, testbed.ServiceYAML(s.name("www"), "{type: ExternalName, externalName: web."+s.namespace+".svc.cluster.local}"))
	a := s.serve(t, "a")
	s.awaitLeader(t, "a")
	b := s.serve(t, "b")
	envoys := []*testbed.Proxy{a.Proxy(t, s.name("front")), b.Proxy(t, s.name("front"), "--sotw")}
	for _, proxy := range envoys {
		startLoad(t, proxy)
	}
	for _, want := range []*testbed.Backend{v1, v2, v1, v2} {
		s.route(t, "web", "[{to: [{revision: "+strings.TrimPrefix(want.Name, s.name("web:"))+"}]}]")
		s.wait(t, "web")
		for _, proxy := range envoys {
			assert.Equal(t, want.Name, proxy.Get(t, "http://web/").Echo.Backend)
		}
	}
	dump := a.Debug(t, "/debug/snapshot").Body
	assert.Contains(t, dump, v2.Addr.Addr().String())
	assert.Equal(t, dump, b.Debug(t, "/debug/snapshot").Body, "a replica that saw the same edits")
	assert.Equal(t, dump, s.serve(t, "c", "--read-only").Debug(t, "/debug/snapshot").Body, "a replica that saw only their result")

	// One proxy of the follower holds only an alias of the host, and another nothing of it.
	aliased, stranger := b.Proxy(t, s.name("aliased"), "--hosts=called"), b.Proxy(t, s.name("stranger"), "--hosts=called")
	aliased.AwaitBackend(t, "http://www/", v2)
	testbed.Eventually(t, func() error {
		var report struct{ Replicas []proxies.Replica }
		require.NoError(t, json.Unmarshal([]byte(xds(t, "status", "--kubeconfig", s.kubeconfig, "-n", s.namespace, "-o", "json")), &report))
		var got string
		for _, r := range report.Replicas {
			got += fmt.Sprintln(r.Name, r.Leader, r.Connected, r.InSync, len(r.Proxies))
		}
		return holds(got, "a true 1 1 1\nb false 3 3 3\n")
	})
	thaw := aliased.Freeze(t)
	defer stranger.Freeze(t)()
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	pending := s.await(t, "web", "Programmed", "Pending", "not acknowledged it: "+nodeID(t, b, "aliased")+".")
	assert.Equal(t, metav1.ConditionFalse, pending.Status)
	testbed.Eventually(t, func() error {
		return holds(xds(t, "status", "--kubeconfig", s.Kubeconfig), "lagging (lacks "+s.name("www")+")")
	})
	thaw()
	s.wait(t, "web")
	assert.Equal(t, v1.Name, aliased.Get(t, "http://www/").Echo.Backend)
}

func testFailover(t *testing.T, s site) {
	v1, v2 := s.web(t)
	const lease = "--lease-duration=6s"
	a := s.serve(t, "a", lease)
	s.awaitLeader(t, "a")
	b := s.serve(t, "b", lease)
	proxy := b.Proxy(t, s.name("front"))
	startLoad(t, proxy)
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	s.wait(t, "web")

	// The new leader takes no verdict of the old one for this generation.
	idle := b.Proxy(t, s.name("idle"))
	thaw := idle.Freeze(t)
	a.Kill()
	s.route(t, "web", "[{to: [{revision: v2}]}]")
	s.awaitLeader(t, "b")
	s.await(t, "web", "Programmed", "Pending", nodeID(t, b, "idle"))
	thaw()
	s.wait(t, "web")
	assert.Equal(t, v2.Name, idle.Get(t, "http://web/").Echo.Backend)
	s.kubectl(t, "wait", "--for=delete", "lease/xds-replica-a")

	// A follower that dies holds an edit back until its Lease runs out.
	s.serve(t, "c", "--lease-duration=10s").Kill()
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	s.await(t, "web", "Programmed", "Pending", "Replicas that have not answered: c.")
	s.wait(t, "web")
	assert.Equal(t, v1.Name, proxy.Get(t, "http://web/").Echo.Backend)

	// A leader that is stopped hands over without waiting for its Lease.
	s.serve(t, "d", lease)
	require.NoError(t, b.Terminate())
	assert.NotContains(t, s.kubectl(t, "get", "leases", "-o", "name"), "xds-replica-b")
	s.awaitLeader(t, "d")
}

func testReplicaBehind(t *testing.T, s site) {
	_, v2 := s.web(t)
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	s.serve(t, "a")
	s.awaitLeader(t, "a")

	// Replica b reaches the API server through a front that can hold up its watch of RouteSets.
	var gate sync.RWMutex
	b := s.delayed(t, &gate, forRouteSets).serve(t, "b")
	proxy := b.Proxy(t, s.name("front"))
	startLoad(t, proxy)
	s.wait(t, "web")

	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	s.route(t, "web", "[{to: [{revision: v2}]}]")
	s.await(t, "web", "Programmed", "Pending", "Replicas that have not compiled it: b.")
	open()
	s.wait(t, "web")
	assert.Equal(t, v2.Name, proxy.Get(t, "http://web/").Echo.Backend)
}

func testStartingProxy(t *testing.T, s site) {
	s.web(t)
	server := s.serve(t, "a")
	slow := dial(t, server)
	slow.subscribe(t, "slow-starter", s.name("slow"))
	_, err := slow.Recv()
	require.NoError(t, err)
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	s.await(t, "web", "Programmed", "Pending", "slow-starter")
	slow.close()
	s.wait(t, "web")
}

// startStrictProxy starts an Envoy that refuses all but the smallest regexps.
func startStrictProxy(t *testing.T, server *testbed.Server, workload string) *testbed.Proxy {
	t.Helper()
	o := testbed.ProxyOptions{
		Addr:         testbed.FreeAddr(t),
		AdminAddr:    testbed.FreeAddr(t),
		Bootstrap:    filepath.Join(t.TempDir(), "strict.json"),
		AllowRejects: true,
	}
	bootstrap := xds(t, "bootstrap", "--workload", workload, "--server", server.Addr, "--listen", o.Addr, "--admin", o.AdminAddr)
	strict := regexp.MustCompile(`("re2.max_program_size.error_level": *)[0-9e+]+`).ReplaceAllString(bootstrap, "${1}100")
	require.NotEqual(t, bootstrap, strict)
	require.NoError(t, os.WriteFile(o.Bootstrap, []byte(strict), 0o600))
	return testbed.StartProxy(t, o)
}

const largeRegexp = `[{matches: [{path: {regexp: "/[0-9a-z-]{64}"}}], respond: {status: 410}}, {to: [{revision: v2}]}]`

func testRejection(t *testing.T, s site) {
	v1, v2 := s.web(t)
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	a := s.serve(t, "a")
	s.awaitLeader(t, "a")
	b := s.serve(t, "b")
	lenient, strict := a.Proxy(t, s.name("front")), startStrictProxy(t, b, s.name("strict"))
	startLoad(t, lenient)
	load := startLoad(t, strict)

	s.route(t, "web", largeRegexp)
	assert.Equal(t, metav1.ConditionFalse, s.await(t, "web", "Programmed", "Rejected", nodeID(t, b, "strict"), "RE2 program size").Status)
	s.awaitEvent(t, "Warning", "Rejected", "RE2 program size")
	lenient.AwaitBackend(t, "http://web/", v2)
	assert.Equal(t, v1.Name, strict.Get(t, "http://web/").Echo.Backend)
	testbed.Eventually(t, func() error {
		return holds(xds(t, "status", "--kubeconfig", s.kubeconfig, "-n", s.namespace), "rejected "+s.name("web")+": ", "RE2 program size")
	})

	// Other hosts go on, for that proxy too.
	s.route(t, "entry", "[{to: [{service: web, revision: v2}]}]")
	s.wait(t, "entry")
	assert.Equal(t, v2.Name, strict.Get(t, "http://entry/").Echo.Backend)

	load.Stop()
	strict.Kill()
	s.wait(t, "web")
	s.awaitEvent(t, "Normal", "Programmed")

	// A rejection also ends a Programmed that has long been true.
	startStrictProxy(t, b, s.name("late"))
	s.await(t, "web", "Programmed", "Rejected", nodeID(t, b, "late"))
	s.route(t, "web", "[{to: [{revision: v2}]}]")
	s.wait(t, "web")
}

func TestStatusResumesAfterAnOutage(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.StartKube(t), "shop")
	_, v2 := s.web(t)
	s.serve(t, "a")
	s.awaitLeader(t, "a")
	b := s.serve(t, "b")
	proxy := b.Proxy(t, "shop/front")
	startLoad(t, proxy)
	s.route(t, "web", "[{to: [{revision: v1}]}]")
	s.wait(t, "web")

	s.Stop()
	testbed.Eventually(t, func() error { return holds(b.Log(), "cannot keep this replica's Lease") })
	s.Start(t)
	s.route(t, "web", "[{to: [{revision: v2}]}]")
	s.wait(t, "web")
	assert.Equal(t, v2.Name, proxy.Get(t, "http://web/").Echo.Backend)
}

func TestStatusOfAServerOnFiles(t *testing.T) {
	t.Parallel()
	server := testbed.Serve(t, testbed.MeshYAML(testbed.StartBackend(t, "shop/web:v2")))
	server.Proxy(t, "shop/front")
	startStrictProxy(t, server, "shop/strict")
	server.Write(t, "routes.yaml", testbed.RouteSetYAML("shop/web", "routes: "+largeRegexp))
	testbed.Eventually(t, func() error {
		printed := xds(t, "status", "--debug-address", server.DebugAddr)
		return holds(printed, "shop/front:latest", "in-sync", "rejected (lacks shop/web)", "RE2 program size")
	})
	var report struct{ Replicas []proxies.Replica }
	require.NoError(t, json.Unmarshal([]byte(xds(t, "status", "--debug-address", server.DebugAddr, "-o", "json")), &report))
	require.Len(t, report.Replicas, 1)
	require.Len(t, report.Replicas[0].Proxies, 2)
	assert.Equal(t, "shop/web", report.Replicas[0].Proxies[0].Rejections[0].Of)
}
