package cluster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/ads"
)

// busyServer is a server on files, with a real Envoy whose requests must all succeed.
type busyServer struct {
	*testbed.Server
	proxy    *testbed.Proxy
	backends [2]*testbed.Backend
	edits    int
}

func serveBusy(t *testing.T, services int, flags ...string) *busyServer {
	t.Helper()
	s := &busyServer{backends: [2]*testbed.Backend{testbed.StartBackend(t, "shop/web:v0"), testbed.StartBackend(t, "shop/web:v1")}}
	var others strings.Builder
	for i := range services {
		others.WriteString(testbed.ServiceYAML("shop/other-"+strconv.Itoa(i), "ports: [{name: http, port: 80}]"))
	}
	s.Server = testbed.Serve(t, testbed.MeshYAML(s.backends[:]...)+others.String(), flags...)
	s.proxy = s.Proxy(t, "shop/front", "--hosts=called")
	startLoad(t, s.proxy)
	return s
}

// edit changes a route, and waits until the Envoy has it.
func (s *busyServer) edit(t *testing.T) {
	t.Helper()
	s.edits++
	path := "/" + strconv.Itoa(s.edits)
	rules := fmt.Sprintf("routes: [{rewrite: {path: %s}, to: [{revision: v%d}]}]", path, s.edits%2)
	s.Write(t, "routes.yaml", testbed.RouteSetYAML("shop/web", rules))
	testbed.Eventually(t, func() error { return holds(s.proxy.Get(t, "http://web/").Echo.Path, path) })
}

func (s *busyServer) awaitStreams(t *testing.T, want int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if got := metric(t, s.Server, "xds_streams"); int(got) != want {
			return fmt.Errorf("%v streams are open", got)
		}
		return nil
	})
}

// crowd connects many clients at once, each on its own connection, and returns when all hold the whole mesh.
func (s *busyServer) crowd(t *testing.T, count int) (leave func()) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 4*testbed.Patience)
	t.Cleanup(cancel)
	var group errgroup.Group
	for i := range count {
		group.Go(func() error {
			conn, err := connect(s.Server)
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { conn.Close() })
			client, err := open(ctx, conn)
			if err != nil {
				return err
			}
			return client.sync("load-" + strconv.Itoa(i))
		})
	}
	require.NoError(t, group.Wait())
	s.awaitStreams(t, count+1)
	return func() { cancel(); s.awaitStreams(t, 1) }
}

func TestAStreamThatNeverReadsHoldsUpNobody(t *testing.T) {
	t.Parallel()
	s := serveBusy(t, 1000, "--ack-timeout=10s")
	deaf := dial(t, s.Server)
	deaf.subscribe(t, "deaf", "shop/deaf")
	for _, kind := range []string{resource.ListenerType, resource.VirtualHostType} {
		require.NoError(t, deaf.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: kind}))
	}
	s.awaitStreams(t, 2)
	testbed.Eventually(t, func() error {
		if pushed := metric(t, s.Server, "xds_pushed_bytes_total"); pushed < 128<<10 {
			return fmt.Errorf("%v bytes do not overfill the client's window", pushed)
		}
		return nil
	})
	for range 5 {
		s.edit(t)
	}
	assert.Contains(t, xds(t, "status", "--debug-address", s.DebugAddr), "shop/front")
	s.awaitStreams(t, 1)
	assert.Contains(t, s.Log(), "went unanswered")
	s.edit(t)
}

// The tests of memory run alone, which leaves the others their share of the machine.

func TestTwoThousandStreamsConnectAtOnce(t *testing.T) {
	const streams = 2000
	s := serveBusy(t, 50, "--ack-timeout=5m")
	before, _ := s.Memory(t)
	leave := s.crowd(t, streams)
	s.edit(t)
	// The runtime's own count leaves out what the race detector adds.
	reserved := metric(t, s.Server, "go_memstats_sys_bytes")
	_, peak := s.Memory(t)
	t.Logf("RSS went from %d to %d MiB; the runtime reserved %.0f MiB", before>>20, peak>>20, reserved/(1<<20))
	assert.Less(t, reserved/streams, float64(200<<10), "bytes a stream")
	leave()
}

func TestRepeatedConnectsLeaveNothingBehind(t *testing.T) {
	// The heap's goal follows what is live, and a small GOGC keeps it current.
	t.Setenv("GOGC", "10")
	s := serveBusy(t, 20)
	const streams, rounds = 100, 15
	s.crowd(t, streams)()
	goroutines := metric(t, s.Server, "go_goroutines")
	var heap []float64
	for range rounds {
		leave := s.crowd(t, streams)
		heap = append(heap, metric(t, s.Server, "go_memstats_next_gc_bytes"))
		leave()
	}
	testbed.Eventually(t, func() error {
		if now := metric(t, s.Server, "go_goroutines"); now > goroutines+2 {
			return fmt.Errorf("%v goroutines have become %v", goroutines, now)
		}
		return nil
	})
	t.Logf("heap goals: %.0f", heap)
	growth := slices.Min(heap[rounds-5:]) - slices.Max(heap[:5])
	assert.Less(t, growth, float64(streams*5<<10), "a kibibyte for each stream that came and went")
}

func TestABadRequestClosesOnlyItsOwnStream(t *testing.T) {
	t.Parallel()
	s := serveBusy(t, 1)
	good := dial(t, s.Server)
	require.NoError(t, good.sync("good"))

	garbled := &discoveryv3.DeltaDiscoveryRequest{}
	garbled.ProtoReflect().SetUnknown([]byte{0x0a, 0xff, 0xff, 0xff, 0x07, 0x01})
	names := make([]string, ads.MaxSubscriptions+1)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	for name, bad := range map[string]struct {
		request *discoveryv3.DeltaDiscoveryRequest
		want    codes.Code
	}{
		"not protobuf": {garbled, codes.InvalidArgument},
		"no node":      {&discoveryv3.DeltaDiscoveryRequest{TypeUrl: resource.ClusterType}, codes.InvalidArgument},
		"no workload":  {hello("bad", "//"), codes.InvalidArgument},
		"too large":    {&discoveryv3.DeltaDiscoveryRequest{TypeUrl: strings.Repeat("x", ads.MaxRequestBytes)}, codes.ResourceExhausted},
		"too many names": {&discoveryv3.DeltaDiscoveryRequest{
			Node: hello("bad", "shop/bad").GetNode(), TypeUrl: resource.EndpointType, ResourceNamesSubscribe: names,
		}, codes.ResourceExhausted},
	} {
		// It shares its connection with the good stream.
		client, err := open(good.Context(), good.conn)
		require.NoError(t, err)
		if err := client.Send(bad.request); err != nil {
			require.ErrorIs(t, err, io.EOF, name)
		}
		err = client.end()
		assert.Equal(t, bad.want, status.Code(err), "%s: %v", name, err)
	}
	s.awaitStreams(t, 2)
	s.edit(t)
	_, err := good.Recv()
	assert.NoError(t, err)
}
