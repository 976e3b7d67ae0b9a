package page

import (
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/routeset/xds/internal/testing/testbed"
	// It registers the types that a bootstrap holds.
	_ "github.com/routeset/xds/internal/sidecar/bootstrap"
)

// metric sums the series of a name.
func metric(t *testing.T, server *testbed.Server, name string) (sum float64) {
	found := false
	for line := range strings.Lines(server.Debug(t, "/metrics").Body) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(t, err)
			sum, found = sum+value, true
		}
	}
	require.True(t, found, name)
	return sum
}

func TestEveryMetricMoves(t *testing.T) {
	server := testbed.Serve(t, testbed.MeshYAML(testbed.StartBackend(t, "shop/web")))
	moves := func(by float64, cause func(), names ...string) {
		t.Helper()
		before := map[string]float64{}
		for _, name := range names {
			before[name] = metric(t, server, name)
		}
		cause()
		for _, name := range names {
			testbed.Eventually(t, func() error {
				// Gauges move by exactly so much, and counters by at least that.
				got := metric(t, server, name) - before[name]
				if got == by || got > by && (strings.HasSuffix(name, "_total") || strings.HasSuffix(name, "_count")) {
					return nil
				}
				return fmt.Errorf("%s moved by %v, not %v", name, got, by)
			})
		}
	}
	write := func(file, yaml string) func() { return func() { server.Write(t, file, yaml) } }

	var proxy *testbed.Proxy
	moves(1, func() { proxy = server.Proxy(t, "shop/front", "--hosts", "all") }, "xds_streams", "xds_pushes_total", "xds_pushed_bytes_total")
	moves(1, write("a.yaml", testbed.RouteSetYAML("shop/a", "routes: [{to: [{service: typo}]}]")), "xds_hosts", "xds_hosts_with_errors")
	proxy.AwaitStatus(t, "http://a/", http.StatusInternalServerError)
	moves(1, write("a.yaml", testbed.RouteSetYAML("shop/a", "routes: [{to: [{service: typo}], timeoutMillis: 5}]")),
		"xds_change_to_ack_seconds_count")
	moves(1, write("a.yaml", testbed.RouteSetYAML("shop/a", "routes: [{one: 1, two: 2}]")), "xds_invalid_objects")
	moves(1, write("b.yaml", "["), "xds_invalid_objects")
	moves(-1, write("a.yaml", testbed.RouteSetYAML("shop/a", "routes: [{to: [{service: web}]}]")),
		"xds_invalid_objects", "xds_hosts_with_errors")
	moves(1, func() { rejectClusters(t, server) }, "xds_rejections_total")
}

// rejectClusters plays a proxy that refuses its first response, which no real one has cause to.
func rejectClusters(t *testing.T, server *testbed.Server) {
	conn, err := grpc.NewClient(server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(t.Context())
	require.NoError(t, err)
	var config bootstrapv3.Bootstrap
	printed := testbed.Exec(t, exec.Command(testbed.XDS(t), "bootstrap", "--sotw", "--workload", "shop/picky", "--server", server.Addr))
	require.NoError(t, protojson.Unmarshal([]byte(printed), &config))
	request := &discoveryv3.DiscoveryRequest{Node: config.GetNode(), TypeUrl: "type.googleapis.com/envoy.config.cluster.v3.Cluster"}
	require.NoError(t, stream.Send(request))
	response, err := stream.Recv()
	require.NoError(t, err)
	request.ResponseNonce, request.ErrorDetail = response.GetNonce(), status.New(codes.InvalidArgument, "not today").Proto()
	require.NoError(t, stream.Send(request))
}

func TestWhatTheEndpointShowsToWhom(t *testing.T) {
	probes := testbed.FreeAddr(t)
	server := testbed.Serve(t, testbed.ServiceYAML("shop/web", "ports: [{name: http, port: 80}]"), "--probe-address", probes)
	for _, path := range []string{"/", "/page/app.js", "/page/data/overview", "/debug/proxies", "/debug/snapshot?host=shop/web"} {
		reply := server.Debug(t, path)
		assert.Equal(t, http.StatusOK, reply.Status, path)
		assert.Contains(t, reply.Header.Get("Content-Security-Policy"), "default-src 'none'", path)
		assert.Equal(t, http.StatusForbidden, testbed.NewClient(t, server.DebugAddr).Get(t, "http://other.test"+path).Status, path)
		assert.Equal(t, http.StatusNotFound, testbed.NewClient(t, probes).Get(t, "http://localhost"+path).Status, path)
	}
	for _, path := range []string{"/debug/pprof/heap", "/debug/snapshot?host=shop/none", "/debug/snapshot?node=none"} {
		assert.Equal(t, http.StatusNotFound, server.Debug(t, path).Status, path)
	}
	server.Flags = append(server.Flags, "--pprof")
	server.Restart(t)
	assert.Equal(t, http.StatusOK, server.Debug(t, "/debug/pprof/heap").Status)
}
