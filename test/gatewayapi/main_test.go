package gatewayapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	testbed.Isolate()
	m.Run()
}

// route is the YAML of KIND NAMESPACE/NAME. Each parent is the keys of a Service's parentRef.
func route(id, rules string, parents ...string) string {
	kind, id, _ := strings.Cut(id, " ")
	namespace, name, _ := strings.Cut(id, "/")
	refs := make([]string, len(parents))
	for i, parent := range parents {
		refs[i] = `{group: "", kind: Service, ` + parent + "}"
	}
	return fmt.Sprintf("---\n{apiVersion: gateway.networking.k8s.io/v1, kind: %s, metadata: {namespace: %s, name: %s},\n"+
		" spec: {parentRefs: [%s], rules: [%s]}}\n", kind, namespace, name, strings.Join(refs, ", "), oneLine(rules))
}

// to is the key of a rule that sends everything to one Service of the namespace shop.
func to(service string) string {
	return fmt.Sprintf("backendRefs: [{namespace: shop, name: %s, port: 80}]", service)
}

// shop has the Services a, b and c, and web with the ports http:80 and http-alt:8080.
func shop(t *testing.T) string {
	t.Helper()
	return testbed.MeshYAML(testbed.StartBackend(t, "shop/a"), testbed.StartBackend(t, "shop/b"), testbed.StartBackend(t, "shop/c")) +
		testbed.ServiceYAML("shop/web", "ports: [{name: http, port: 80}, {name: http-alt, port: 8080}]") +
		testbed.StartBackend(t, "shop/web").SliceYAML("http", "http-alt")
}

// serve starts a proxy for shop/front, with the given rules for web.
func serve(t *testing.T, rules string) *testbed.Proxy {
	t.Helper()
	return testbed.Serve(t, shop(t)+route("HTTPRoute shop/web", rules, "name: web")).Proxy(t, "shop/front")
}

// answerer is the backend of a reply, or else its status.
func answerer(reply testbed.Reply) string {
	if reply.Status != http.StatusOK {
		return fmt.Sprint(reply.Status)
	}
	return strings.TrimPrefix(reply.Echo.Backend, "shop/")
}

func answerers(t *testing.T, proxy *testbed.Proxy, n int, url string, header ...string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range n {
		counts[answerer(proxy.Get(t, url, header...))]++
	}
	return counts
}

func await(t *testing.T, proxy *testbed.Proxy, url, want string) {
	t.Helper()
	require.NoError(t, testbed.Poll(func() error {
		if got := answerers(t, proxy, 20, url); got[want] != 20 {
			return fmt.Errorf("%s is answered by %v, not by %s", url, got, want)
		}
		return nil
	}))
}

// oneLine frees flow-style YAML of the tabs that indent it in Go.
func oneLine(yaml string) string { return strings.Join(strings.Fields(yaml), " ") }
