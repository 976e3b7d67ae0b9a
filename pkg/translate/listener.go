package translate

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	corsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/cors/v3"
	faultv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/fault/v3"
	ondemandv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/on_demand/v3"
	routerv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// HostWait is how long a request waits for a host that the proxy has asked for.
const HostWait = 15 * time.Second

// Listeners are a proxy's listeners. Their filter chains never depend on the mesh, as changing one drains its connections.
func Listeners(p Profile) []*listenerv3.Listener {
	return []*listenerv3.Listener{{
		Name:         "proxy",
		Address:      Address(p.Listen.Addr().String(), p.Listen.Port()),
		FilterChains: []*listenerv3.FilterChain{filterChain("http", connectionManager("proxy", p))},
	}}
}

func filterChain(name string, filter proto.Message) *listenerv3.FilterChain {
	return &listenerv3.FilterChain{Name: name, Filters: []*listenerv3.Filter{{Name: name, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: Pack(filter)}}}}
}

func httpFilter(name string, config proto.Message) *hcmv3.HttpFilter {
	return &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: Pack(config)}}
}

func connectionManager(statPrefix string, p Profile) *hcmv3.HttpConnectionManager {
	// A listener that gave up waiting for its table would answer 404.
	table := ads()
	table.InitialFetchTimeout = durationpb.New(0)
	manager := &hcmv3.HttpConnectionManager{
		StatPrefix:     statPrefix,
		RouteSpecifier: &hcmv3.HttpConnectionManager_Rds{Rds: &hcmv3.Rds{ConfigSource: table, RouteConfigName: TableName}},
		HttpFilters: []*hcmv3.HttpFilter{
			httpFilter(corsFilter, &corsv3.Cors{}),
			httpFilter(faultFilter, &faultv3.HTTPFault{}),
			httpFilter("router", &routerv3.Router{SuppressEnvoyHeaders: true}),
		},
		NormalizePath:              wrapperspb.Bool(true),
		StreamIdleTimeout:          durationpb.New(0),
		ServerHeaderTransformation: hcmv3.HttpConnectionManager_PASS_THROUGH,
		SchemeHeaderTransformation: &corev3.SchemeHeaderTransformation{
			Transformation: &corev3.SchemeHeaderTransformation_SchemeToOverwrite{SchemeToOverwrite: "http"},
		},
		UpgradeConfigs: []*hcmv3.HttpConnectionManager_UpgradeConfig{{UpgradeType: "websocket"}},
		HttpProtocolOptions: &corev3.Http1ProtocolOptions{
			AllowAbsoluteUrl: wrapperspb.Bool(true),
			AcceptHttp_10:    true,
			// Some clients offer these unasked, and would get 403.
			IgnoreHttp_11Upgrade: []*matcherv3.StringMatcher{stringMatcher(mesh.Matcher{Kind: mesh.Regexp, Value: `(?i)TLS/.*|h2c`})},
		},
		Http2ProtocolOptions: &corev3.Http2ProtocolOptions{AllowConnect: true},
		LocalReplyConfig:     localReplies(p),
	}
	if p.OnDemand {
		manager.HttpFilters = append([]*hcmv3.HttpFilter{httpFilter("on_demand", &ondemandv3.OnDemand{})}, manager.HttpFilters...)
		// The pause has no timeout of its own. Each route switches this one off.
		manager.StreamIdleTimeout = durationpb.New(HostWait)
	}
	return manager
}
