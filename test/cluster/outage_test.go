package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

// moveWeb routes the host web to a new Service, and then deletes the one before it. No state on the way fails a request.
func (s site) moveWeb(t *testing.T, step int) *testbed.Backend {
	t.Helper()
	name := fmt.Sprint("b", step)
	backend := testbed.StartBackend(t, s.name(name))
	s.Apply(t, testbed.MeshYAML(backend))
	s.route(t, "web", "[{to: [{service: "+name+"}]}]")
	old := fmt.Sprint("b", step-1)
	s.kubectl(t, "delete", "--ignore-not-found", "service/"+old, "endpointslice/"+old)
	return backend
}

func awaitProbe(t *testing.T, server *testbed.Server, path string, status int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if reply := server.Debug(t, path); reply.Status != status {
			return fmt.Errorf("%s gives %d %s", path, reply.Status, reply.Body)
		}
		return nil
	})
}

// checkOutages moves the route during each outage.
func checkOutages(t *testing.T, s, viewed site, count int, begin, end func()) {
	t.Helper()
	s.moveWeb(t, 0)
	server := viewed.serve(t, "a", "--read-only")
	proxy := server.Proxy(t, s.name("front"))
	load := startLoad(t, proxy)
	for step := 1; step <= count; step++ {
		begin()
		backend := s.moveWeb(t, step)
		awaitProbe(t, server, "/currentz", http.StatusServiceUnavailable)
		end()
		proxy.AwaitBackend(t, "http://web/", backend)
		awaitProbe(t, server, "/currentz", http.StatusOK)
	}
	load.Stop()
	assert.NotContains(t, server.Log(), "error[", "no published state has a route without its Service")
}

func testCutLink(t *testing.T, s site) {
	viewed, link := s.linked(t)
	checkOutages(t, s, viewed, 3, link.Cut, link.Restore)
}

func testBlackHole(t *testing.T, s site) {
	viewed, link := s.linked(t)
	checkOutages(t, s, viewed, 1, link.BlackHole, link.Restore)
}

func testOneKindBreaks(t *testing.T, s site) {
	resources := []string{"/routesets", "/endpointslices", "/api/v1/namespaces/" + s.namespace + "/services"}
	var breakers []*breaker
	for _, resource := range resources {
		breakers = append(breakers, &breaker{concerns: func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, resource) }})
	}
	viewed := s.through(t, func(r *http.Response) error {
		for _, b := range breakers {
			if b.concerns(r.Request) {
				return b.tamper(r)
			}
		}
		return nil
	})
	turn := 0
	begin := func() { breakers[turn].set(http.StatusServiceUnavailable) }
	end := func() {
		breakers[turn].set(0)
		turn++
	}
	checkOutages(t, s, viewed, len(resources), begin, end)
}

func testSlowListAtStart(t *testing.T, s site) {
	s.moveWeb(t, 0)
	var gate sync.RWMutex
	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	listed := make(chan struct{}, 1)
	viewed := s.delayed(t, &gate, func(r *http.Request) bool {
		query := r.URL.Query()
		if !forRouteSets(r) || query.Has("watch") || query.Get("limit") == "1" {
			return false
		}
		listed <- struct{}{}
		return true
	})
	server := testbed.NewServer(t, "--kubeconfig", viewed.kubeconfig, "-n", s.namespace, "--read-only")
	server.Launch(t)
	select {
	case <-listed:
	case <-time.After(testbed.Patience):
		t.Fatal("the server did not list the RouteSets")
	}

	backend := s.moveWeb(t, 1)
	assert.Equal(t, http.StatusServiceUnavailable, server.Debug(t, "/readyz").Status)
	open()
	assert.Equal(t, backend.Name, server.Proxy(t, s.name("front")).Get(t, "http://web/").Echo.Backend)
	assert.NotContains(t, server.Log(), "error[", "no published state has a route without its Service")
}

// A namespace that is deleted takes its Role with it.
func testRefusedNamespace(t *testing.T, s site) {
	s.moveWeb(t, 0)
	s.CreateNamespace(t, "revoked")
	role := &breaker{concerns: func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/namespaces/revoked") }}
	server := s.through(t, role.tamper).serve(t, "a", "--read-only", "-n", "revoked")
	proxy := server.Proxy(t, s.name("front"))
	defer startLoad(t, proxy).Stop()
	role.set(http.StatusForbidden)
	proxy.AwaitBackend(t, "http://web/", s.moveWeb(t, 1))
	awaitProbe(t, server, "/readyz", http.StatusOK)
	assert.Contains(t, server.Log(), "the API server refuses a resource")
}

func testStaleAfterACut(t *testing.T, s site) { checkStaleReplica(t, s, (*testbed.Link).Cut) }

func testStaleInABlackHole(t *testing.T, s site) { checkStaleReplica(t, s, (*testbed.Link).BlackHole) }

// checkStaleReplica lets a proxy reconnect to a replica that has missed changes which the proxy has.
func checkStaleReplica(t *testing.T, s site, breakLink func(*testbed.Link)) {
	t.Helper()
	old := s.moveWeb(t, 0)
	viewed, link := s.linked(t)
	current := s.serve(t, "a", "--read-only")
	stale := viewed.serve(t, "b", "--read-only", "--peers", current.DebugAddr)
	service := testbed.NewLink(t, current.Addr)
	var proxies []*testbed.Proxy
	for _, flag := range []string{"--hosts=called", "--hosts=all", "--sotw"} {
		options := testbed.ProxyOptions{Server: service.Addr, Workload: s.name("front"), Flags: []string{flag}}
		proxies = append(proxies, testbed.StartProxy(t, options))
	}

	breakLink(link)
	moved := s.moveWeb(t, 1)
	var loads []*testbed.Load
	for _, proxy := range proxies {
		proxy.AwaitBackend(t, "http://web/", moved)
		loads = append(loads, startLoad(t, proxy))
	}
	old.Stop()
	// In a black hole, the replica does not know yet that it is behind.
	service.SetTargets(stale.Addr)
	service.Cut()
	service.Restore()
	testbed.Eventually(t, func() error {
		if streams := metric(t, stale, "xds_streams"); int(streams) < len(proxies) {
			return fmt.Errorf("the stale replica has %v streams", streams)
		}
		return nil
	})
	awaitProbe(t, stale, "/readyz", http.StatusServiceUnavailable)
	assert.InDelta(t, 1, metric(t, stale, "xds_stale"), 0)
	for _, load := range loads {
		load.AwaitMore(t, 100)
	}

	link.Restore()
	awaitProbe(t, stale, "/readyz", http.StatusOK)
	latest := s.moveWeb(t, 2)
	for _, proxy := range proxies {
		proxy.AwaitBackend(t, "http://web/", latest)
	}
	for _, load := range loads {
		load.Stop()
	}
}

func testAllStale(t *testing.T, s site) {
	backend := s.moveWeb(t, 0)
	viewed, link := s.linked(t)
	probes := testbed.NewLink(t)
	a := viewed.serve(t, "a", "--read-only", "--peers", probes.Addr)
	b := viewed.serve(t, "b", "--read-only", "--peers", probes.Addr)
	probes.SetTargets(a.DebugAddr, b.DebugAddr)
	link.Cut()
	replicas := []*testbed.Server{a, b}
	for _, replica := range replicas {
		awaitProbe(t, replica, "/currentz", http.StatusServiceUnavailable)
	}
	for _, replica := range replicas {
		assert.Equal(t, http.StatusOK, replica.Debug(t, "/readyz").Status)
		assert.Equal(t, backend.Name, replica.Proxy(t, s.name("front"), "--hosts=called").Get(t, "http://web/").Echo.Backend)
	}
}
