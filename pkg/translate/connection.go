package translate

import (
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// privateIdleTimeout closes a connection that belongs to one caller's. Envoy does not do so when that one closes.
// It is just below the 5 s after which many servers close an idle connection themselves.
const privateIdleTimeout = 4 * time.Second

// keepalive finds a dead peer within a minute. The application's own keepalives end at the proxy.
func keepalive() *clusterv3.UpstreamConnectionOptions {
	return &clusterv3.UpstreamConnectionOptions{TcpKeepalive: &corev3.TcpKeepalive{
		KeepaliveTime: wrapperspb.UInt32(15), KeepaliveInterval: wrapperspb.UInt32(5), KeepaliveProbes: wrapperspb.UInt32(9),
	}}
}

// setProtocol says how a cluster speaks to a backend.
func setProtocol(c *clusterv3.Cluster, b mesh.Backend) {
	http1 := http1Options()
	// A response that has both is read by its chunks. On a request that would invite smuggling.
	http1.AllowChunkedLength = true
	http2 := http2Options()
	// Envoy opens this many streams before it has heard the backend's limit, and further connections for the rest.
	http2.MaxConcurrentStreams = wrapperspb.UInt32(100)
	http2.MaxHeaderFieldSizeKb = wrapperspb.UInt32(maxHTTP2HeaderKB)
	options := &upstreamv3.HttpProtocolOptions{}
	switch {
	case b.HTTP2:
		options = HTTP2(http2)
	case b.HTTP1:
		options.UpstreamProtocolOptions = &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_{
			ExplicitHttpConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig{
				ProtocolConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_HttpProtocolOptions{HttpProtocolOptions: http1},
			},
		}
	default:
		options.UpstreamProtocolOptions = &upstreamv3.HttpProtocolOptions_UseDownstreamProtocolConfig{
			UseDownstreamProtocolConfig: &upstreamv3.HttpProtocolOptions_UseDownstreamHttpConfig{
				HttpProtocolOptions: http1, Http2ProtocolOptions: http2,
			},
		}
	}
	options.CommonHttpProtocolOptions = &corev3.HttpProtocolOptions{
		MaxHeadersCount: wrapperspb.UInt32(maxHeaders), MaxResponseHeadersKb: wrapperspb.UInt32(maxHeadersKB),
	}
	// Over HTTP/1.1 a login can belong to the connection, as NTLM's does, so no other caller may use that.
	// A limit on connections needs them shared: Envoy lets each pool have one, whatever the limit.
	limited := b.Policy != nil && b.Policy.Limits.MaxConnections+b.Policy.Limits.MaxPendingRequests > 0
	if !b.HTTP2 && !limited {
		c.ConnectionPoolPerDownstreamConnection = true
		options.CommonHttpProtocolOptions.IdleTimeout = durationpb.New(privateIdleTimeout)
	}
	c.TypedExtensionProtocolOptions = ProtocolOptions(options)
}

// HTTP2 makes a cluster speak HTTP/2.
func HTTP2(options *corev3.Http2ProtocolOptions) *upstreamv3.HttpProtocolOptions {
	return &upstreamv3.HttpProtocolOptions{UpstreamProtocolOptions: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_{
		ExplicitHttpConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig{
			ProtocolConfig: &upstreamv3.HttpProtocolOptions_ExplicitHttpConfig_Http2ProtocolOptions{Http2ProtocolOptions: options},
		},
	}}
}

// ProtocolOptions wraps HTTP options for a cluster's TypedExtensionProtocolOptions.
func ProtocolOptions(options *upstreamv3.HttpProtocolOptions) map[string]*anypb.Any {
	return map[string]*anypb.Any{"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": Pack(options)}
}
