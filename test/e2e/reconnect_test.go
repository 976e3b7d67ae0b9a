package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/mesh"
)

// awaitIdle waits until the server's one proxy has been sent all that it can be, and returns its state.
func awaitIdle(t *testing.T, server *testbed.Server) ads.Proxy {
	t.Helper()
	var proxies []ads.Proxy
	testbed.Eventually(t, func() error {
		page := server.Debug(t, "/debug/proxies").Body
		proxies = nil
		if err := json.Unmarshal([]byte(page), &proxies); err != nil || len(proxies) != 1 || proxies[0].Phase != "idle" {
			return fmt.Errorf("no idle proxy: %s", page)
		}
		return nil
	})
	return proxies[0]
}

// restartWith replaces the server with one that has never seen the mesh before the given one.
func restartWith(t *testing.T, server *testbed.Server, yaml string) {
	t.Helper()
	server.Kill()
	server.Write(t, testbed.MeshFile, yaml)
	server.Start(t)
}

func TestAHostCalledByItsFullNameMayGoDuringARestart(t *testing.T) {
	t.Parallel()
	backend := testbed.StartBackend(t, "shop/web")
	web := func(port int) string {
		return testbed.ServiceYAML("shop/web", fmt.Sprintf("ports: [{name: http, port: %d}]", port)) + backend.SliceYAML("http")
	}
	server := testbed.Serve(t, web(8080))
	proxy := server.Proxy(t, "shop/front", called)
	proxy.AwaitBackend(t, "http://web.shop:8080/", backend)

	restartWith(t, server, web(9090))
	proxy.AwaitBackend(t, "http://web.shop:9090/", backend)
	proxy.AwaitStatus(t, "http://web.shop:8080/", http.StatusNotFound)

	restartWith(t, server, crowd(1))
	proxy.AwaitStatus(t, "http://web.shop:9090/", http.StatusNotFound)

	restartWith(t, server, web(8080))
	proxy.AwaitBackend(t, "http://web.shop:8080/", backend)
	assert.True(t, awaitIdle(t, server).InSync)
}

// breakAfterClusters returns the address of a hop to a server. Once armed, it breaks just after it has passed on a CDS response.
func breakAfterClusters(t *testing.T, server string, armed *atomic.Bool) string {
	listener, err := net.Listen("tcp", testbed.FreeAddr(t))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(down net.Conn) {
		defer down.Close()
		up, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		defer up.Close()
		go io.Copy(up, down) //nolint:errcheck // It ends with either connection.
		for buffer := make([]byte, 1<<16); ; {
			n, err := up.Read(buffer)
			// The delay lets requests meet each state that the proxy passes through.
			time.Sleep(30 * time.Millisecond)
			last := bytes.Contains(buffer[:n], []byte("cluster.v3.Cluster")) && armed.CompareAndSwap(true, false)
			if last {
				up.Close()
			}
			if _, writeErr := down.Write(buffer[:n]); err != nil || writeErr != nil {
				return
			}
		}
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go relay(conn)
		}
	}()
	return listener.Addr().String()
}

func TestNoRequestFailsWhenTheStreamBreaksWhileAClusterWarms(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, m mode) {
		backend, yaml := doorTo(t, 0)
		server := testbed.Serve(t, yaml)
		var armed atomic.Bool
		hop := breakAfterClusters(t, server.Addr, &armed)
		proxy := testbed.StartProxy(t, testbed.ProxyOptions{Server: hop, Workload: "shop/front", Flags: m.flags, Envoy: m.envoy})
		proxy.AwaitBackend(t, doorURL, backend)
		load := proxy.StartLoad(t, doorURL)
		for step := 1; step <= 4; step++ {
			// Every other move leaves the old Service in place, with no endpoints.
			backend, yaml = doorTo(t, step)
			if step%2 == 0 {
				yaml += testbed.ServiceYAML(fmt.Sprint("shop/room-", step-1), "ports: [{name: http, port: 80}]")
			}
			armed.Store(true)
			server.Write(t, testbed.MeshFile, yaml)
			proxy.AwaitBackend(t, doorURL, backend)
			require.False(t, armed.Load())
			load.AwaitMore(t, 20)
		}
		assert.Empty(t, load.Stop().Failed)
	})
}

// startLateRetry sends a request whose first try fails after a while, and returns once a backend has it.
func startLateRetry(t *testing.T, proxy *testbed.Proxy, backend *testbed.Backend, after time.Duration) <-chan int {
	t.Helper()
	before := backend.Calls()
	status := site{Proxy: proxy, url: doorURL}.background(t, 1,
		testbed.SleepHeader+": "+after.String(), testbed.StatusHeader+": 503", testbed.TriesHeader+": 1")
	testbed.Eventually(t, func() error {
		if backend.Calls() == before {
			return fmt.Errorf("%s has no request yet", backend.Name)
		}
		return nil
	})
	return status
}

func TestARetryWithNoTimeoutFindsItsCluster(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]bool{"after an edit": false, "after an edit and a restart": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backend := testbed.StartBackend(t, "shop/door")
			door := func(policy string) string {
				spec := "{routes: [{retry: {attempts: 2}}], policy: {" + policy + "}}"
				return testbed.MeshYAML(backend) + testbed.RouteSetYAML("shop/door", spec)
			}
			server := testbed.Serve(t, door(""), "--cluster-grace=200ms")
			proxy := server.Proxy(t, "shop/front")
			status := startLateRetry(t, proxy, backend, 5*time.Second)
			server.Write(t, testbed.MeshFile, door("loadBalancer: leastRequest"))
			if restarts {
				server.Restart(t)
			}
			assert.Equal(t, http.StatusOK, <-status)
			assert.Contains(t, proxy.Admin(t, "/clusters"), "lb=leastRequest")
		})
	}
}

func TestASotWProxyKeepsADNSClusterWhoseRouteWentDuringARestart(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", testbed.FreeAddr(t))
	require.NoError(t, err)
	outside := testbed.ServeBackend(t, "shop/outside", listener)
	spec := fmt.Sprintf("{type: ExternalName, externalName: localhost, ports: [{name: http, port: %d}]}", outside.Addr.Port())
	routes := fmt.Sprintf("routes: [{to: [{service: outside, port: %d}]}]", outside.Addr.Port())
	yaml := testbed.ServiceYAML("shop/outside", spec) + testbed.RouteSetYAML("shop/door", routes)
	server := testbed.Serve(t, yaml, "--external-names")
	proxy := server.Proxy(t, "shop/front", "--sotw")
	proxy.AwaitBackend(t, doorURL, outside)
	load := proxy.StartLoad(t, doorURL)

	inside, yaml := doorTo(t, 1)
	restartWith(t, server, yaml)
	proxy.AwaitBackend(t, doorURL, inside)
	assert.Zero(t, proxy.Stat(t, `^cluster_manager\.cluster_removed$`))
	assert.Empty(t, load.Stop().Failed)
}

// strictProxy starts an Envoy that rejects refusedRule, which is valid but has a regexp above Envoy's default size.
func strictProxy(t *testing.T, server *testbed.Server, flags ...string) *testbed.Proxy {
	t.Helper()
	options := testbed.ProxyOptions{Addr: testbed.FreeAddr(t), AdminAddr: testbed.FreeAddr(t), AllowRejects: true}
	args := []string{
		"bootstrap", "--workload", "shop/front", "--server", server.Addr, "--listen", options.Addr, "--admin", options.AdminAddr,
	}
	bootstrap := testbed.Exec(t, exec.Command(testbed.XDS(t), append(args, flags...)...))
	limit := regexp.MustCompile(`(max_program_size\.error_level":\s*)[\d.e+]+`)
	require.Regexp(t, limit, bootstrap)
	options.Bootstrap = filepath.Join(t.TempDir(), "bootstrap.json")
	require.NoError(t, os.WriteFile(options.Bootstrap, []byte(limit.ReplaceAllString(bootstrap, "${1}500")), 0o600))
	return testbed.StartProxy(t, options)
}

const refusedRule = `routes: [{matches: [{headers: {x-id: {regexp: "[0-9a-z-]{300}"}}}], respond: {status: 204}}]`

func TestARejectedHostStrandsNoHostsThatSwapClusterIPs(t *testing.T) {
	t.Parallel()
	for _, m := range modes[:3] {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			backends := startBackends(t, "a", "m", "z")
			a, z := backends[0], backends[2]
			state := func(ipOfA, ipOfZ, rule string) string {
				return testbed.ServiceYAML("shop/a", "{clusterIP: "+ipOfA+", ports: [{name: http, port: 80}]}") + a.SliceYAML("http") +
					testbed.ServiceYAML("shop/z", "{clusterIP: "+ipOfZ+", ports: [{name: http, port: 80}]}") + z.SliceYAML("http") +
					testbed.MeshYAML(backends[1]) + testbed.RouteSetYAML("shop/m", rule)
			}
			server := testbed.Serve(t, state("10.96.0.1", "10.96.0.2", "routes: []"))
			proxy := strictProxy(t, server, m.flags...)
			for _, b := range backends {
				proxy.AwaitBackend(t, "http://"+b.Name[len("shop/"):]+"/", b)
			}
			loads := []*testbed.Load{proxy.StartLoad(t, "http://a/"), proxy.StartLoad(t, "http://z/")}
			requireSwapped := func(first, second *testbed.Backend) {
				proxy.AwaitBackend(t, "http://10.96.0.1/", first)
				proxy.AwaitBackend(t, "http://10.96.0.2/", second)
				assert.Equal(t, []mesh.ID{{Namespace: "shop", Name: "m"}}, awaitIdle(t, server).Lagging)
			}

			server.Write(t, testbed.MeshFile, state("10.96.0.2", "10.96.0.1", refusedRule))
			requireSwapped(z, a)
			// This server does not know which domains the proxy's hosts have.
			restartWith(t, server, state("10.96.0.1", "10.96.0.2", refusedRule))
			requireSwapped(a, z)
			for _, load := range loads {
				assert.Empty(t, load.Stop().Failed)
			}
		})
	}
}

func TestAFirstRequestOutlastsAReplicaThatStopsAnswering(t *testing.T) {
	t.Parallel()
	for _, fault := range []string{"frozen", "black hole"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			backends := startBackends(t, "held", "fresh")
			first, second := testbed.Serve(t, testbed.MeshYAML(backends...)), testbed.Serve(t, testbed.MeshYAML(backends...))
			path := testbed.NewLink(t, first.Addr)
			service := testbed.NewLink(t, path.Addr)
			proxy := testbed.StartProxy(t, testbed.ProxyOptions{Server: service.Addr, Workload: "shop/front", Flags: []string{called}})
			proxy.AwaitBackend(t, "http://held/", backends[0])

			service.SetTargets(second.Addr)
			if fault == "frozen" {
				defer first.Freeze(t)()
			} else {
				path.BlackHole()
			}
			reply := proxy.Get(t, "http://fresh/")
			assert.Equal(t, backends[1].Name, reply.Echo.Backend, "%d %s", reply.Status, reply.Body)
		})
	}
}
