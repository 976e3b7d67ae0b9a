package gatewayapi

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

const routesFile = "routes.yaml"

func inEveryMode(t *testing.T, test func(*testing.T, *testbed.Server, *testbed.Proxy)) {
	t.Helper()
	for _, flag := range []string{"--hosts=all", "--hosts=called", "--sotw"} {
		t.Run(flag[2:], func(t *testing.T) {
			t.Parallel()
			server := testbed.Serve(t, shop(t))
			test(t, server, server.Proxy(t, "shop/front", flag))
		})
	}
}

func TestNoRequestFailsWhileWeightsChange(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, server *testbed.Server, proxy *testbed.Proxy) {
		load := proxy.StartLoad(t, "http://web/")
		for _, canary := range []int{0, 10, 50, 100, 30, 0} {
			rule := fmt.Sprintf(`{backendRefs: [{name: a, port: 80, weight: %d}, {name: b, port: 80, weight: %d}]}`, 100-canary, canary)
			server.Write(t, routesFile, route("HTTPRoute shop/web", rule, "name: web"))
			if only, settles := map[int]string{0: "a", 100: "b"}[canary]; settles {
				await(t, proxy, "http://web/", only)
			}
			load.AwaitMore(t, 100)
		}
		server.Remove(t, routesFile)
		await(t, proxy, "http://web/", "web")
		assert.Empty(t, load.Stop().Failed)
	})
}

func TestNoRequestFailsWhileARouteChangesParents(t *testing.T) {
	t.Parallel()
	inEveryMode(t, func(t *testing.T, server *testbed.Server, proxy *testbed.Proxy) {
		loads := []*testbed.Load{proxy.StartLoad(t, "http://a/"), proxy.StartLoad(t, "http://b/")}
		parent, other := "a", "b"
		for range 6 {
			server.Write(t, routesFile, route("HTTPRoute shop/moving", `{`+to("c")+`}`, "name: "+parent))
			await(t, proxy, "http://"+parent+"/", "c")
			await(t, proxy, "http://"+other+"/", other)
			parent, other = other, parent
		}
		for _, load := range loads {
			result := load.Stop()
			assert.Empty(t, result.Failed)
			assert.Positive(t, result.Total)
		}
	})
}

func TestARouteSetTakesTheHostAndGivesItBack(t *testing.T) {
	t.Parallel()
	server := testbed.Serve(t, shop(t)+route("HTTPRoute shop/web", `{`+to("a")+`}`, "name: web"))
	proxy := server.Proxy(t, "shop/front")
	load := proxy.StartLoad(t, "http://web/")
	server.Write(t, routesFile, testbed.RouteSetYAML("shop/web", "routes: [{to: [{service: b}]}]"))
	await(t, proxy, "http://web/", "b")
	server.Remove(t, routesFile)
	await(t, proxy, "http://web/", "a")
	assert.Empty(t, load.Stop().Failed)
}

func TestAHostLoadsOnDemand(t *testing.T) {
	t.Parallel()
	rule := `{backendRefs: [{name: a, port: 80, filters: [
		{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-by, value: the-route}]}}]}]}`
	proxy := testbed.Serve(t, shop(t)+route("HTTPRoute shop/web", rule, "name: web")).Proxy(t, "bank/front", "--hosts=called")
	assert.NotContains(t, proxy.ConfigDump(t), "the-route")
	first := proxy.Get(t, "http://web.shop/")
	assert.Equal(t, "a", answerer(first))
	assert.Equal(t, "the-route", first.Echo.Header.Get("X-By"))
	assert.NotContains(t, proxy.ConfigDump(t), "shop/b:80")
}
