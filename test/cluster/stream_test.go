package cluster

import (
	"context"
	"errors"
	"testing"

	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/node"
)

// stream is a delta ADS client that does only what a test tells it to.
type stream struct {
	discoveryv3.AggregatedDiscoveryService_DeltaAggregatedResourcesClient
	conn  *grpc.ClientConn
	close func()
}

// connect opens a connection with small fixed windows, so that a client which does not read soon blocks the server's writes.
func connect(server *testbed.Server) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///"+server.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithStaticStreamWindowSize(64<<10), grpc.WithStaticConnWindowSize(64<<10),
		grpc.WithReadBufferSize(4<<10), grpc.WithWriteBufferSize(4<<10))
}

func open(ctx context.Context, conn *grpc.ClientConn) (*stream, error) {
	client, err := discoveryv3.NewAggregatedDiscoveryServiceClient(conn).DeltaAggregatedResources(ctx, grpc.WaitForReady(true))
	return &stream{client, conn, func() { conn.Close() }}, err
}

func dial(t *testing.T, server *testbed.Server) *stream {
	t.Helper()
	conn, err := connect(server)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 4*testbed.Patience)
	t.Cleanup(func() { cancel(); conn.Close() })
	s, err := open(ctx, conn)
	require.NoError(t, err)
	return s
}

func hello(id, workload string) *discoveryv3.DeltaDiscoveryRequest {
	return &discoveryv3.DeltaDiscoveryRequest{
		TypeUrl: resource.ClusterType,
		Node:    node.Claims{ID: id, Workload: workload, Hosts: node.All}.Node(),
	}
}

func (s *stream) subscribe(t *testing.T, id, workload string) {
	t.Helper()
	require.NoError(t, s.Send(hello(id, workload)))
}

// fetch sends a request and acknowledges the next response, whose resources it names.
func (s *stream) fetch(request *discoveryv3.DeltaDiscoveryRequest) (names []string, err error) {
	if err := s.Send(request); err != nil {
		return nil, err
	}
	response, err := s.Recv()
	if err != nil {
		return nil, err
	}
	if response.GetTypeUrl() != request.GetTypeUrl() || len(response.GetResources()) == 0 {
		return nil, errors.New("no resources came of type " + request.GetTypeUrl())
	}
	for _, r := range response.GetResources() {
		names = append(names, r.GetName())
	}
	return names, s.Send(&discoveryv3.DeltaDiscoveryRequest{TypeUrl: response.GetTypeUrl(), ResponseNonce: response.GetNonce()})
}

// sync takes the whole mesh in Envoy's order.
func (s *stream) sync(id string) error {
	clusters, err := s.fetch(hello(id, "shop/load"))
	for _, request := range []*discoveryv3.DeltaDiscoveryRequest{
		{TypeUrl: resource.EndpointType, ResourceNamesSubscribe: clusters},
		{TypeUrl: resource.ListenerType},
		{TypeUrl: resource.RouteType, ResourceNamesSubscribe: []string{"mesh"}},
		{TypeUrl: resource.VirtualHostType},
	} {
		if err == nil {
			_, err = s.fetch(request)
		}
	}
	return err
}

// end reads until the stream ends, and says why it did.
func (s *stream) end() error {
	for {
		if _, err := s.Recv(); err != nil {
			return err
		}
	}
}
