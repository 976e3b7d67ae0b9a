package translate

import (
	"strconv"
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	inspectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/http_inspector/v3"
	proxyprotocolv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/proxy_protocol/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	tcpproxyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// The detour takes a captured connection whose address may be HTTP, but belongs to no host that the proxy holds.
// Envoy chooses between HTTP and TCP once, as it accepts a connection, and cannot wait for a server then.
// So the connection is tunnelled through further listeners of the same Envoy:
//
//	capture ──▶ ask ──▶ http    the host was loaded in time
//	             │ └──▶ sniff   it was not: HTTP if the first bytes say so, else passed on
//	            load
//
// Sniffing on the capture listener would be simpler. But it would delay every server that speaks first,
// take an idle HTTP connection past the rules, and drop a connection that is half closed at once.
//
// Each name is that of a listener and of the cluster that leads to it.
const (
	detourAsk   = "detour-ask"
	detourLoad  = "detour-load"
	detourHTTP  = "detour-http"
	detourSniff = "detour-sniff"
)

// firstByteWait is how long a caller may be silent before the server is taken to speak first.
const firstByteWait = 100 * time.Millisecond

// detourAddress is an abstract Unix socket, which takes none of the pod's ports.
func detourAddress(p Profile, name string) *corev3.Address {
	path := "@xds-" + strconv.Itoa(int(p.CapturePort)) + "-" + name
	return &corev3.Address{Address: &corev3.Address_Pipe{Pipe: &corev3.Pipe{Path: path}}}
}

func startDetour() *tcpproxyv3.TcpProxy {
	proxy := tcpProxy(detourChain, detourAsk)
	proxy.TunnelingConfig = &tcpproxyv3.TcpProxy_TunnelingConfig{Hostname: "%DOWNSTREAM_LOCAL_ADDRESS%"}
	return proxy
}

func detourListeners(p Profile) []*listenerv3.Listener {
	listener := func(name string, chain *listenerv3.FilterChain) *listenerv3.Listener {
		l := &listenerv3.Listener{
			Name: name, StatPrefix: name, Address: detourAddress(p, name), FilterChains: []*listenerv3.FilterChain{chain},
			PerConnectionBufferLimitBytes: wrapperspb.UInt32(flowControlBytes),
		}
		if name != detourLoad {
			// The PROXY protocol carries the caller's address and the dialled one along.
			l.ListenerFilters = []*listenerv3.ListenerFilter{listenerFilter("addresses", &proxyprotocolv3.ProxyProtocol{})}
		}
		return l
	}

	sniff := listener(detourSniff, capturedHTTP(p))
	sniff.ListenerFilters = append(sniff.ListenerFilters, listenerFilter("http_inspector", &inspectorv3.HttpInspector{}))
	sniff.ListenerFiltersTimeout, sniff.ContinueOnListenerFiltersTimeout = durationpb.New(firstByteWait), true
	sniff.FilterChains[0].FilterChainMatch = &listenerv3.FilterChainMatch{ApplicationProtocols: []string{"http/1.0", "http/1.1", "h2c"}}
	passOn := tcpProxy(unroutedCluster, unroutedCluster)
	passOn.AccessLog = unroutedConnectionLog(p.AccessLog)
	sniff.DefaultFilterChain = FilterChain(unroutedCluster, passOn)

	return []*listenerv3.Listener{
		listener(detourAsk, FilterChain(detourAsk, askManager())),
		listener(detourLoad, FilterChain(detourLoad, loadManager(p))),
		listener(detourHTTP, capturedHTTP(p)),
		sniff,
	}
}

// askManager ends the tunnel, and sends its bytes on as lua/ask.lua decides.
func askManager() *hcmv3.HttpConnectionManager {
	to := func(cluster string, conditions ...*routev3.HeaderMatcher) *routev3.Route {
		route := passOn(cluster, anyConnect())
		route.Match.Headers = conditions
		route.GetRoute().UpgradeConfigs = []*routev3.RouteAction_UpgradeConfig{{
			UpgradeType: connectUpgrade().GetUpgradeType(),
			ConnectConfig: &routev3.RouteAction_UpgradeConfig_ConnectConfig{
				ProxyProtocolConfig: &corev3.ProxyProtocolConfig{Version: corev3.ProxyProtocolConfig_V2},
			},
		}}
		return route
	}
	return &hcmv3.HttpConnectionManager{
		StatPrefix:           detourAsk,
		CodecType:            hcmv3.HttpConnectionManager_HTTP2,
		Http2ProtocolOptions: http2Options(),
		HttpFilters:          HTTPFilters(askFilter),
		UpgradeConfigs:       []*hcmv3.HttpConnectionManager_UpgradeConfig{connectUpgrade()},
		StreamIdleTimeout:    durationpb.New(0),
		RouteSpecifier: &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: &routev3.RouteConfiguration{
			ValidateClusters: wrapperspb.Bool(false),
			VirtualHosts: []*routev3.VirtualHost{{
				Name: detourAsk, Domains: []string{"*"},
				Routes: []*routev3.Route{to(detourHTTP, headerMatcher("x-mesh-http", mesh.Matcher{})), to(detourSniff)},
			}},
		}},
	}
}

// loadManager answers lua/ask.lua from the route table, once the host is there or known to be absent.
// The question has dialled nothing, so it gets no further than a host's first route.
func loadManager(p Profile) *hcmv3.HttpConnectionManager {
	manager := &hcmv3.HttpConnectionManager{StatPrefix: detourLoad, RouteSpecifier: meshTable(), HttpFilters: HTTPFilters()}
	if p.OnDemand {
		manager.HttpFilters = HTTPFilters(onDemandFilter)
	}
	return manager
}
