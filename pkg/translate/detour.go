package translate

import (
	"net/http"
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
// So the connection goes through further listeners of the same Envoy:
//
//	capture ──▶ sniff ──▶ routed there, if its first bytes are HTTP
//	              └─────▶ ask ──▶ http, if the address turns out to be that of an HTTP host
//	                       └────▶ the address that was dialled
//
// Sniff and ask load the host by a request to the listener load, and wait for that only so long.
//
// Sniffing on the capture listener would be simpler. But it would delay every server that speaks first,
// and drop every connection that is half closed at once.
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

	sniff := listener(detourSniff, capturedHTTP(p, loadFilters(p)...))
	sniff.ListenerFilters = append(sniff.ListenerFilters, listenerFilter("http_inspector", &inspectorv3.HttpInspector{}))
	sniff.ListenerFiltersTimeout, sniff.ContinueOnListenerFiltersTimeout = durationpb.New(firstByteWait), true
	sniff.FilterChains[0].FilterChainMatch = &listenerv3.FilterChainMatch{ApplicationProtocols: []string{"http/1.0", "http/1.1", "h2c"}}
	// Only an HTTP filter can ask and wait, so the connection becomes a CONNECT request. That is over HTTP/1.1:
	// over HTTP/2 it could be half closed, but Envoy resets it when the backend closes, and a slow reader loses the end.
	// HTTP/1.1 has that fault for uploads: Envoy drops what it has not sent on when the caller closes.
	tunnel := tcpProxy(detourAsk, detourAsk)
	tunnel.TunnelingConfig = &tcpproxyv3.TcpProxy_TunnelingConfig{Hostname: "%DOWNSTREAM_LOCAL_ADDRESS%"}
	sniff.DefaultFilterChain = FilterChain(detourAsk, tunnel)

	return []*listenerv3.Listener{
		sniff,
		listener(detourAsk, FilterChain(detourAsk, askManager(p))),
		listener(detourHTTP, capturedHTTP(p)),
		listener(detourLoad, FilterChain(detourLoad, loadManager(p))),
	}
}

// loadFilters load a request's host. The filter on_demand is there because only it can give a request the newer table.
// They share a name, so that a route switches them on and off together.
func loadFilters(p Profile) []*hcmv3.HttpFilter {
	if !p.OnDemand {
		return nil
	}
	return []*hcmv3.HttpFilter{
		httpFilter(onDemandFilter, lua(askLua+askRequestLua)),
		httpFilter(onDemandFilter, lua(askLua+holdTrailersLua)),
		httpFilter(onDemandFilter, filterConfigs[onDemandFilter]),
	}
}

// askManager ends the tunnel, and sends its bytes on as lua/ask_tunnel.lua decides.
func askManager(p Profile) *hcmv3.HttpConnectionManager {
	to := func(cluster string, config *routev3.RouteAction_UpgradeConfig_ConnectConfig) *routev3.Route {
		route := passOn(cluster, anyConnect())
		route.GetRoute().UpgradeConfigs = []*routev3.RouteAction_UpgradeConfig{{UpgradeType: http.MethodConnect, ConnectConfig: config}}
		return route
	}
	routed := to(detourHTTP, &routev3.RouteAction_UpgradeConfig_ConnectConfig{ProxyProtocolConfig: proxyProtocol()})
	isHTTP := headerMatcher("x-mesh-http", mesh.Matcher{})
	routed.Match.Headers = []*routev3.HeaderMatcher{isHTTP}
	return &hcmv3.HttpConnectionManager{
		StatPrefix:          detourAsk,
		DelayedCloseTimeout: durationpb.New(0),
		HttpFilters:         append([]*hcmv3.HttpFilter{httpFilter("ask", lua(askLua+askTunnelLua))}, HTTPFilters()...),
		UpgradeConfigs:      []*hcmv3.HttpConnectionManager_UpgradeConfig{connectUpgrade()},
		StreamIdleTimeout:   durationpb.New(0),
		AccessLog:           logWithout(p.AccessLog, isHTTP.GetName()),
		RouteSpecifier: &hcmv3.HttpConnectionManager_RouteConfig{RouteConfig: &routev3.RouteConfiguration{
			ValidateClusters: wrapperspb.Bool(false),
			VirtualHosts: []*routev3.VirtualHost{{
				Name: detourAsk, Domains: []string{"*"},
				Routes: []*routev3.Route{routed, to(unroutedCluster, &routev3.RouteAction_UpgradeConfig_ConnectConfig{})},
			}},
		}},
	}
}

func proxyProtocol() *corev3.ProxyProtocolConfig {
	return &corev3.ProxyProtocolConfig{Version: corev3.ProxyProtocolConfig_V2}
}

// loadManager answers lua/ask.lua from the route table, once the host is there or known to be absent.
// The question has dialled nothing, so it gets no further than a host's first route.
func loadManager(p Profile) *hcmv3.HttpConnectionManager {
	manager := &hcmv3.HttpConnectionManager{StatPrefix: detourLoad, RouteSpecifier: meshTable(), HttpFilters: HTTPFilters()}
	if p.OnDemand {
		manager.HttpFilters = append([]*hcmv3.HttpFilter{sleepFilter()}, HTTPFilters(onDemandFilter)...)
	}
	return manager
}

// sleepFilter delays the request with which lua/hold_trailers.lua waits, as Lua cannot sleep.
func sleepFilter() *hcmv3.HttpFilter {
	sleep := httpFault(mesh.Fault{Delay: time.Minute, DelayPercent: 100}, false)
	sleep.Headers = []*routev3.HeaderMatcher{headerMatcher("x-mesh-sleep", mesh.Matcher{})}
	return httpFilter("sleep", sleep)
}
