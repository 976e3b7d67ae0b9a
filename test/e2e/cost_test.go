package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/routegen"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/mesh"
)

// many is a YAML list of n items. Each # in the item becomes its number.
func many(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(1000+i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// onPorts is the RouteSet shop/wide, with a rule that is repeated on so many ports.
func onPorts(ports int, rule string) string {
	routes := fmt.Sprintf("routes: [{%s}, {matches: %s, respond: {status: 204}}]", rule, many(ports, "{port: #}"))
	return testbed.RouteSetYAML("shop/wide", routes)
}

// TestCostBoundsEnvoysMemory multiplies each thing that Envoy pays for.
func TestCostBoundsEnvoysMemory(t *testing.T) {
	t.Parallel()
	paths, to, long := "matches: "+many(20, "{path: {prefix: /p#/}}"), ", to: [{service: x}]", strings.Repeat("x", 1000)
	for name, yaml := range map[string]string{
		"ports":    testbed.ServiceYAML("shop/wide", "ports: "+many(200, "{name: http-#, port: #}")),
		"routes":   onPorts(100, paths+to),
		"clusters": onPorts(1, "to: "+many(200, "{service: x, revision: v#, weight: 1}")),
		"shares":   onPorts(20, paths+", to: "+many(40, "{service: x, revision: v#, weight: 1}")),
		"exceptions": onPorts(10, paths+", to: "+
			strings.Replace(many(50, "{service: x, revision: "+long[:58]+"#}"), "[", "[{service: x}, ", 1)),
		"conditions":   onPorts(50, "matches: "+many(20, "{headers: {a: {exact: a#}, b: {}}, cookies: {c: {}}, query: {d: {prefix: d}}}")+to),
		"regexps":      onPorts(10, "matches: "+many(20, "{path: {regexp: '/#[a-z0-9]{500}'}}")+to),
		"rewrites":     onPorts(10, paths+to+`, rewrite: {regexp: {pattern: "/(.)", substitution: '/\1'}}`),
		"header edits": onPorts(10, paths+to+", addHeaders: "+many(40, "x-#=1")),
		"long headers": onPorts(10, paths+to+", addHeaders: "+many(10, "x-#="+long)),
		"bodies":       onPorts(30, paths+", respond: {status: 200, body: "+strings.Repeat(long, 4)+"}"),
		"origins":      onPorts(3, paths+to+", cors: {allowOrigins: "+many(8, "{regexp: '.*|#'}")+"}"),
		"mirrors":      onPorts(5, paths+to+", mirrors: "+many(16, "{service: x, revision: v#}")),
		"every case": onPorts(2, paths+to+", retry: {attempts: 3}, mirror: {service: x}, "+
			"sticky: {cookie: c}, fault: {percentage: 1, abort: {grpcStatus: ABORTED}}"),
	} {
		t.Run(name, func(t *testing.T) {
			others := testbed.ServiceYAML("shop/x", "ports: [{name: http, port: 80}]")
			model, err := routegen.Compile(others + yaml)
			require.NoError(t, err)
			host := model.Host(mesh.ID{Namespace: "shop", Name: "wide"})
			require.Empty(t, host.Diagnostics)

			server := testbed.Serve(t, others)
			proxy := server.Proxy(t, "shop/front", "--hosts=all")
			before := allocatedKB(t, proxy)
			server.Write(t, "wide.yaml", yaml)
			testbed.Eventually(t, func() error {
				if proxy.Get(t, "http://wide:1000/").Header.Get("X-Mesh-Reason") == "unknown-host" {
					return errors.New("the proxy does not have the host")
				}
				return nil
			})
			grown := allocatedKB(t, proxy) - before
			t.Logf("Envoy grew by %d kB, and the cost is %d", grown, host.Cost)
			assert.Less(t, grown, host.Cost*5/4)
			assert.Greater(t, grown, host.Cost/5)
		})
	}
}

func allocatedKB(t *testing.T, proxy *testbed.Proxy) int {
	var memory struct {
		Allocated int `json:"allocated,string"`
	}
	require.NoError(t, json.Unmarshal([]byte(proxy.Admin(t, "/memory")), &memory))
	return memory.Allocated >> 10
}

// TestTooLargeHost has hosts past the limit beside an ordinary one.
func TestTooLargeHost(t *testing.T) {
	t.Parallel()
	web, wide, ports := testbed.StartBackend(t, "shop/web"), testbed.StartBackend(t, "shop/wide"), testbed.StartBackend(t, "shop/ports")
	rule := "matches: " + many(200, "{path: {prefix: /p#/}}") + ", to: " + many(200, "{service: web, revision: v#, weight: 1}")
	yaml := testbed.MeshYAML(web) +
		testbed.ServiceYAML("shop/wide", "ports: "+many(200, "{name: http-#, port: #}")) + wide.SliceYAML("http-1000", "http-1199") +
		onPorts(200, rule) + strings.Replace(onPorts(200, rule), `"wide"`, `"virtual"`, 1) +
		testbed.ServiceYAML("shop/ports", "ports: "+many(15_000, "{name: http-#, port: #}")) + ports.SliceYAML("http-1000")

	model, err := routegen.Compile(yaml)
	require.NoError(t, err)
	var refused []string
	for _, d := range model.Diagnostics() {
		assert.Regexp(t, `would take about \d{4,} MiB in each Envoy, and the limit is 128 MiB`, d.Cause)
		refused = append(refused, d.Code+" "+d.Object.String())
	}
	assert.ElementsMatch(t, []string{
		"host-too-large RouteSet shop/wide", "host-too-large RouteSet shop/virtual", "host-too-large Service shop/ports",
	}, refused)

	proxy := testbed.Serve(t, yaml).Proxy(t, "shop/front", "--hosts=all")
	for url, backend := range map[string]*testbed.Backend{"web/": web, "wide:1000/p1000/": wide, "wide:1199/": wide, "ports:1000/": ports} {
		assert.Equal(t, backend.Name, proxy.Get(t, "http://"+url).Echo.Backend, url)
	}
	assert.Equal(t, http.StatusInternalServerError, proxy.Get(t, "http://virtual/").Status)
}
