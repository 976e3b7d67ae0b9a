package grpc

import (
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/ads"
)

// startLoad keeps calling a target. Its result stops that, and counts the failures by their message.
func (c *client) startLoad(t *testing.T, target string) (stop func() map[string]int) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	failed := map[string]int{}
	running.Go(func() {
		for !stopped.Load() && !t.Failed() {
			if o := c.call(t, target, ""); o.Code != codes.OK {
				failed[o.String()+" "+o.Message]++
			}
			time.Sleep(time.Millisecond)
		}
	})
	stop = func() map[string]int {
		stopped.Store(true)
		running.Wait()
		return failed
	}
	t.Cleanup(func() { stop() })
	return stop
}

// awaitInSync waits until the server has streams, and all are a gRPC client's and in sync.
func awaitInSync(t *testing.T, server *testbed.Server) (proxies []ads.Proxy) {
	t.Helper()
	testbed.Eventually(t, func() error {
		page := server.Debug(t, "/debug/proxies").Body
		proxies = nil
		if err := json.Unmarshal([]byte(page), &proxies); err != nil || len(proxies) == 0 {
			return fmt.Errorf("no proxies: %s", page)
		}
		for _, p := range proxies {
			if !p.InSync || p.Role != "grpc" {
				return fmt.Errorf("not in sync: %s", page)
			}
		}
		return nil
	})
	return proxies
}

func TestChangesFailNoCall(t *testing.T) {
	t.Parallel()
	eachClient(t, proxyless, func(t *testing.T, kind string) {
		// Each step replaces the route's only destination and deletes the one before.
		step := func(i int) (name, yaml string) {
			b := startBackend(t, fmt.Sprintf("shop/s%d", i))
			return b.Name, meshYAML(b) + testbed.RouteSetYAML("shop/web", fmt.Sprintf("routes: [{to: [{service: s%d}]}]", i))
		}
		name, yaml := step(0)
		server := testbed.Serve(t, yaml)
		client := startClient(t, kind, server, front)
		client.await(t, "web.shop:80", name)
		stop := client.startLoad(t, "web.shop:80")
		for i := 1; i <= 20; i++ {
			name, yaml = step(i)
			if i%4 == 0 {
				// The new server has never heard of the client's table, or of the cluster that it uses.
				server.Kill()
				server.Write(t, testbed.MeshFile, yaml)
				server.Start(t)
			} else {
				server.Write(t, testbed.MeshFile, yaml)
			}
			client.await(t, "web.shop:80", name)
		}
		server.Restart(t)
		proxies := awaitInSync(t, server)
		assert.Empty(t, stop())
		assert.Equal(t, "shop/front:latest", proxies[0].Caller.String())
		assert.Contains(t, server.Debug(t, "/debug/snapshot?node="+proxies[0].ID).Body, "shop/s20:80")
		assert.NotContains(t, server.Log(), "rejected")
	})
}

func TestHostComesAndGoes(t *testing.T) {
	t.Parallel()
	eachClient(t, proxyless, func(t *testing.T, kind string) {
		server := testbed.Serve(t, meshYAML(startBackend(t, v1)))
		client := startClient(t, kind, server, front)
		for _, target := range []string{"late.shop:80", "web.shop:81", "not.a.mesh.name"} {
			// A client that gave up waiting would say that a resource does not exist.
			client.awaitRefusal(t, target, `(?i)could not find VirtualHost for "?`+target)
		}
		first, second := startBackend(t, "shop/late#1"), startBackend(t, "shop/late#2")
		for _, state := range []struct{ yaml, want string }{
			{meshYAML(first), first.Name},
			{meshYAML(second), second.Name},
			{testbed.ServiceYAML("shop/late", "ports: [{name: grpc, port: 80}]"), "Unavailable"},
			{meshYAML(first), first.Name},
			{meshYAML(startBackend(t, "shop/other")), "Unavailable"},
			{meshYAML(second), second.Name},
		} {
			server.Write(t, "late.yaml", state.yaml)
			client.await(t, "late.shop:80", state.want)
		}
		awaitInSync(t, server)
		assert.NotContains(t, server.Log(), "rejected")
	})
}
