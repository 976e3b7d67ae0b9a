package grpc

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/translate"
)

func TestStreamsThroughEnvoy(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]testbed.ProxyOptions{
		"called": {Flags: []string{"--hosts=called"}},
		"oldest": {Envoy: testbed.OldestEnvoy},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			backends := meshYAML(startBackend(t, v1), startBackend(t, v2))
			route := func(revision string) string {
				return backends + testbed.RouteSetYAML("shop/web", "routes: [{retry: {conditions: [UNAVAILABLE]}, to: [{revision: "+revision+"}]}]")
			}
			server := testbed.Serve(t, route("v1"))
			options.Server, options.Workload = server.Addr, "shop/front"
			conn, err := dial(testbed.StartProxy(t, options).Addr, "web")
			require.NoError(t, err)
			defer conn.Close()
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			open := func() grpc.ClientStream {
				stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, "/shop.Cart/Watch")
				require.NoError(t, err)
				return stream
			}
			say := func(stream grpc.ClientStream, text string) error {
				require.NoError(t, stream.SendMsg(wrapperspb.String(text)))
				var got wrapperspb.StringValue
				err := stream.RecvMsg(&got)
				if err == nil {
					assert.Equal(t, text, got.GetValue())
				}
				return err
			}

			old := open()
			require.NoError(t, say(old, "before"))
			server.Write(t, testbed.MeshFile, route("v2"))
			testbed.Eventually(t, func() error {
				stream := open()
				require.NoError(t, say(stream, "hello"))
				require.Equal(t, codes.Aborted, status.Code(say(stream, "abort")))
				assert.Empty(t, stream.Trailer().Get(translate.ReasonHeader))
				if stream.Trailer().Get("backend")[0] != v2 {
					return assert.AnError
				}
				return nil
			})
			require.NoError(t, say(old, "a stream outlives its route"))
			require.NoError(t, old.CloseSend())
			require.ErrorIs(t, old.RecvMsg(&wrapperspb.StringValue{}), io.EOF)
			assert.Equal(t, []string{v1}, old.Trailer().Get("backend"))
		})
	}
}
