package ads

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/translate"
)

// The tests here use real goroutines, sockets and gRPC clients, and are meant for the race detector.

const patience = time.Minute

// liveServer is a server that listens on loopback.
type liveServer struct {
	*Server
	t        *testing.T
	address  string
	pipeline *pipeline.Pipeline
}

func serve(t *testing.T, options Options, documents ...string) *liveServer {
	clock = monotonic
	options.Log = slog.New(slog.DiscardHandler)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &liveServer{Server: NewServer(options), t: t, address: listener.Addr().String(), pipeline: pipeline.New(meshOptions(), false)}
	s.put(documents...)
	grpcServer := s.GRPC(grpc.WaitForHandlers(true))
	var running sync.WaitGroup
	running.Go(func() { s.Run(t.Context()) })
	running.Go(func() { assert.NoError(t, grpcServer.Serve(listener)) })
	t.Cleanup(func() {
		grpcServer.Stop()
		running.Wait()
	})
	return s
}

func (s *liveServer) put(documents ...string) {
	s.Publish(s.pipeline.Apply(parse(s.t, documents...), time.Now()).Snapshot)
}

func (s *liveServer) dial() *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+s.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

type sotwStream = discoveryv3.AggregatedDiscoveryService_StreamAggregatedResourcesClient

const webTable = "mesh/web.shop:80"

// watchTable opens a gRPC client's stream that asks for web's route table, with the version that it has.
func watchTable(ctx context.Context, conn *grpc.ClientConn, version string) (sotwStream, error) {
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).StreamAggregatedResources(ctx)
	if err != nil {
		return nil, err
	}
	return stream, stream.Send(&discoveryv3.DiscoveryRequest{
		Node:    node.Claims{ID: "client", Role: node.GRPC, Workload: "shop/front"}.Node(),
		TypeUrl: kindNames[routes].url, ResourceNames: []string{webTable}, VersionInfo: version,
	})
}

// nextTable acknowledges the next table, and returns its version and the clusters of each route.
func nextTable(t *testing.T, stream sotwStream) (version string, clusters []string) {
	t.Helper()
	response, err := stream.Recv()
	require.NoError(t, err)
	require.Len(t, response.GetResources(), 1)
	var table routev3.RouteConfiguration
	require.NoError(t, response.GetResources()[0].UnmarshalTo(&table))
	for _, route := range table.GetVirtualHosts()[0].GetRoutes() {
		clusters = append(clusters, translate.RouteClusters(route)...)
	}
	require.NoError(t, stream.Send(&discoveryv3.DiscoveryRequest{
		TypeUrl: response.GetTypeUrl(), ResourceNames: []string{webTable}, ResponseNonce: response.GetNonce(),
	}))
	return response.GetVersionInfo(), clusters
}

func webTo(name string) []string {
	return []string{service("a", "192.0.2.1"), service("b", "192.0.2.2"), routeSet("web", "{to: [{service: "+name+"}]}")}
}

// visit plays a delta proxy for a number of responses, and leaves without acknowledging the last.
func visit(ctx context.Context, conn *grpc.ClientConn, n *corev3.Node, held map[string]string, responses int) error {
	stream, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).DeltaAggregatedResources(ctx)
	if err != nil {
		return err
	}
	for _, r := range []*discoveryv3.DeltaDiscoveryRequest{
		{TypeUrl: kindNames[clusters].url, Node: n},
		{TypeUrl: kindNames[endpoints].url, ResourceNamesSubscribe: []string{"shop/a:80", "shop/b:80"}},
		{TypeUrl: kindNames[listeners].url},
		{TypeUrl: kindNames[virtualHosts].url, ResourceNamesSubscribe: []string{"mesh/web", "mesh/nowhere"}, InitialResourceVersions: held},
	} {
		if err := stream.Send(r); err != nil {
			return err
		}
	}
	response, err := stream.Recv()
	for ; err == nil && responses > 1; responses-- {
		err = stream.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: response.GetTypeUrl(), ResponseNonce: response.GetNonce()})
		if err == nil {
			response, err = stream.Recv()
		}
	}
	return err
}

func TestClientsComeAndGoWhileTheyAreListedAndTheMeshChanges(t *testing.T) {
	s := serve(t, Options{Grace: 5 * time.Millisecond, Sync: func(context.Context) error { return nil }}, webTo("a")...)
	busy, stop := context.WithCancel(t.Context())
	var background, clients sync.WaitGroup
	var listed atomic.Int64
	repeat := func(work func(i int)) {
		background.Go(func() {
			for i := 0; busy.Err() == nil; i++ {
				work(i)
				time.Sleep(50 * time.Microsecond)
			}
		})
	}
	repeat(func(int) { listed.Add(int64(len(s.Proxies()))) })
	repeat(func(int) { s.Dump("client") })
	repeat(func(i int) {
		s.put(webTo([]string{"a", "b"}[i%2])...)
		time.Sleep(time.Millisecond)
	})
	visitors := []func(context.Context, *grpc.ClientConn, int) error{
		func(ctx context.Context, conn *grpc.ClientConn, _ int) error {
			stream, err := watchTable(ctx, conn, "")
			if err == nil {
				_, err = stream.Recv()
			}
			return err
		},
		func(ctx context.Context, conn *grpc.ClientConn, i int) error {
			var held map[string]string
			if i%8 == 0 {
				held = map[string]string{webTable: "old"}
			}
			hosts := []node.Hosts{node.All, node.Called, node.Auto}[i%3]
			return visit(ctx, conn, envoyNode(node.Claims{ID: "client", Workload: "shop/front", Hosts: hosts}), held, 1+i%7)
		},
	}
	for worker := range 16 {
		conn := s.dial()
		clients.Go(func() {
			for i := range 40 {
				ctx, leave := context.WithTimeout(t.Context(), patience)
				err := visitors[worker%2](ctx, conn, i)
				leave()
				if !assert.NoError(t, err) {
					return
				}
			}
		})
	}
	clients.Wait()
	stop()
	background.Wait()
	assert.Positive(t, listed.Load())
	require.Eventually(t, func() bool { return len(s.hub.streams()) == 0 }, patience, time.Millisecond)
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	assert.Empty(t, s.hub.watchers)
}

func TestAGRPCClientCanBeListedAsItLeaves(t *testing.T) {
	s := serve(t, Options{}, webTo("a")...)
	ctx, leave := context.WithCancel(t.Context())
	stream, err := watchTable(ctx, s.dial(), "")
	require.NoError(t, err)
	_, err = stream.Recv()
	require.NoError(t, err)
	// A listing takes the streams first, and describes them afterwards.
	listed := s.hub.streams()
	leave()
	require.Eventually(t, func() bool { return len(s.hub.streams()) == 0 }, patience, time.Millisecond)
	var p Proxy
	require.True(t, listed[0].describe(&p))
	assert.Equal(t, "[shop/web]", fmt.Sprint(p.Lagging))
}

// versionOfWebTo is the version that a gRPC client has from a server where web leads to a service.
func versionOfWebTo(t *testing.T, name string) string {
	stream, err := watchTable(t.Context(), serve(t, Options{}, webTo(name)...).dial(), "")
	require.NoError(t, err)
	version, _ := nextTable(t, stream)
	return version
}

func TestAGRPCClientGetsABridgeFromAServerThatNeverSawItsTable(t *testing.T) {
	stream, err := watchTable(t.Context(), serve(t, Options{}, webTo("b")...).dial(), versionOfWebTo(t, "a"))
	require.NoError(t, err)
	_, clusters := nextTable(t, stream)
	assert.Equal(t, []string{"shop/a:80", "shop/b:80"}, withoutQueries(clusters))
}

func withoutQueries(clusters []string) []string {
	for i, name := range clusters {
		clusters[i], _, _ = strings.Cut(name, "?")
	}
	return clusters
}

func TestAGRPCClientWithAGarbledVersionGetsTheNewestTable(t *testing.T) {
	s := serve(t, Options{}, webTo("b")...)
	for _, version := range []string{"x@y;not base64!", "x;/////w", "x;" + strings.Repeat(" ", 2*maxNamed)} {
		stream, err := watchTable(t.Context(), s.dial(), version)
		require.NoError(t, err)
		_, clusters := nextTable(t, stream)
		assert.Equal(t, []string{"shop/b:80"}, withoutQueries(clusters))
	}
}

func TestAGRPCClientKeepsItsTableUntilTheServerIsCurrent(t *testing.T) {
	var current atomic.Bool
	s := serve(t, Options{Sync: func(context.Context) error {
		if !current.Load() {
			return errors.New("cut off")
		}
		return nil
	}}, webTo("a")...)
	stream, err := watchTable(t.Context(), s.dial(), versionOfWebTo(t, "b"))
	require.NoError(t, err)
	_, clusters := nextTable(t, stream)
	assert.Equal(t, []string{"shop/b:80"}, withoutQueries(clusters))

	s.put(service("c", "192.0.2.3"), routeSet("web", "{to: [{service: c}]}"))
	current.Store(true)
	_, clusters = nextTable(t, stream)
	assert.Equal(t, []string{"shop/b:80", "shop/c:80"}, withoutQueries(clusters))
}

func TestEvictionClosesTheConnectionsOfTheOldestClients(t *testing.T) {
	s := serve(t, Options{}, webTo("a")...)
	var streams []sotwStream
	var conns []*grpc.ClientConn
	for range 2 {
		conn := s.dial()
		stream, err := watchTable(t.Context(), conn, "")
		require.NoError(t, err)
		nextTable(t, stream)
		streams, conns = append(streams, stream), append(conns, conn)
	}
	first := s.hub.streams()[0]
	s.evict(s.hub.streams(), first.arrived+instant(staleStay)-1, time.Second)
	s.put(routeSet("web", "{to: [{service: a}], timeoutMillis: 1}"))
	nextTable(t, streams[0])
	nextTable(t, streams[1])

	s.evict(s.hub.streams(), clock()+instant(staleStay), time.Second/evictionsPerSecond)
	_, err := streams[0].Recv()
	require.Error(t, err)
	s.put(routeSet("web", "{to: [{service: a}], timeoutMillis: 2}"))
	nextTable(t, streams[1])

	again, err := watchTable(t.Context(), conns[0], "")
	require.NoError(t, err)
	nextTable(t, again)
	all := s.hub.streams()
	assert.NotEqual(t, first.address, all[len(all)-1].address, "a new connection may reach another replica")
}
