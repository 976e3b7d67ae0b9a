package grpc

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/internal/testing/testbed"
)

// startBackend starts a gRPC server that takes any method. Of the Backend, only the name and the address count.
func startBackend(t *testing.T, name string) *testbed.Backend {
	t.Helper()
	b := &testbed.Backend{Name: name, Addr: netip.AddrPortFrom(testbed.BackendIP(t), 9090)}
	listener, err := net.Listen("tcp", b.Addr.String())
	require.NoError(t, err)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return echo(name, stream) }))
	go server.Serve(listener) //nolint:errcheck // It ends with Stop.
	t.Cleanup(server.Stop)
	return b
}

// meshYAML is testbed.MeshYAML with a gRPC port.
func meshYAML(backends ...*testbed.Backend) string {
	return strings.ReplaceAll(testbed.MeshYAML(backends...), "{name: http, port: 80}", "{name: http, port: 80, appProtocol: grpc}")
}

// tries counts the tries of each call over all backends.
var tries = struct {
	sync.Mutex
	byID map[string]int
}{byID: map[string]int{}}

// echo sends each message back, and names itself and the try in the trailers.
// The metadata "sleep" delays it, and "fail" holds a status for each of the first tries.
func echo(name string, stream grpc.ServerStream) error {
	get := func(key string) string {
		return strings.Join(metadata.ValueFromIncomingContext(stream.Context(), key), "")
	}
	tries.Lock()
	tries.byID[get("id")]++
	try := tries.byID[get("id")]
	tries.Unlock()
	stream.SetTrailer(metadata.Pairs("backend", name, "try", strconv.Itoa(try)))
	if d, err := time.ParseDuration(get("sleep")); err == nil {
		select {
		case <-time.After(d):
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
	}
	if fail := strings.Fields(get("fail")); try <= len(fail) {
		code, _ := strconv.Atoi(fail[try-1])
		return status.Error(codes.Code(code), "as asked")
	}
	for {
		var message wrapperspb.StringValue
		if err := stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if message.GetValue() == "abort" {
			return status.Error(codes.Aborted, "as asked")
		}
		if err := stream.SendMsg(&message); err != nil {
			return err
		}
	}
}
