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
	"github.com/routeset/xds/pkg/node"
)

// HostWait is how long a request waits for a host that the proxy has asked for.
const HostWait = 15 * time.Second

// The names of the HTTP filters.
const (
	byAddressFilter   = "by_address"
	upgradeFilter     = "upgrades"
	onDemandFilter    = "on_demand"
	restoreHostFilter = "restore_host"
	corsFilter        = "cors"
	faultFilter       = "fault"
	routerFilter      = "router"
)

// Listeners are a proxy's listeners. No filter chain depends on the routes, as changing one drains its connections.
func Listeners(p Profile, model *mesh.Model) []*listenerv3.Listener {
	if p.Role == node.Gateway {
		return gatewayListeners(p, model.Certificates())
	}
	manager := connectionManager("proxy", p, false)
	if p.CapturePort != 0 {
		manager.EarlyHeaderMutationExtensions = saveHost(removeHeader(dialledHeader))
	}
	all := []*listenerv3.Listener{Listener("proxy", p.Listen.Addr().String(), p.Listen.Port(), FilterChain("http", manager))}
	if p.CapturePort != 0 {
		all = append(all, captureListener(p, model.Capture()))
	}
	return all
}

// Listener is a TCP listener.
func Listener(name, host string, port uint16, chains ...*listenerv3.FilterChain) *listenerv3.Listener {
	return &listenerv3.Listener{Name: name, Address: Address(host, port), FilterChains: chains}
}

// FilterChain is a chain of one network filter.
func FilterChain(name string, filter proto.Message) *listenerv3.FilterChain {
	return &listenerv3.FilterChain{Name: name, Filters: []*listenerv3.Filter{{Name: name, ConfigType: &listenerv3.Filter_TypedConfig{TypedConfig: Pack(filter)}}}}
}

// filterNames lists the filters ahead of the router, in order.
func filterNames(p Profile, captured bool) []string {
	var names []string
	if p.OnDemand {
		names = []string{onDemandFilter, upgradeFilter}
	}
	if captured {
		names = append(append([]string{byAddressFilter}, names...), restoreHostFilter)
	}
	return append(names, corsFilter, faultFilter)
}

// HTTPFilters returns the named filters and the router.
func HTTPFilters(names ...string) []*hcmv3.HttpFilter {
	configs := map[string]proto.Message{
		byAddressFilter:   byAddress(),
		upgradeFilter:     refuseUpgrades(),
		onDemandFilter:    &ondemandv3.OnDemand{},
		restoreHostFilter: restoreHost(),
		corsFilter:        &corsv3.Cors{},
		faultFilter:       &faultv3.HTTPFault{},
		routerFilter:      &routerv3.Router{SuppressEnvoyHeaders: true},
	}
	var filters []*hcmv3.HttpFilter
	for _, name := range append(names, routerFilter) {
		filters = append(filters, &hcmv3.HttpFilter{Name: name, ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: Pack(configs[name])}})
	}
	return filters
}

func overwriteScheme(scheme string) *corev3.SchemeHeaderTransformation {
	return &corev3.SchemeHeaderTransformation{Transformation: &corev3.SchemeHeaderTransformation_SchemeToOverwrite{SchemeToOverwrite: scheme}}
}

func connectionManager(statPrefix string, p Profile, captured bool) *hcmv3.HttpConnectionManager {
	manager := &hcmv3.HttpConnectionManager{
		StatPrefix:                 statPrefix,
		RouteSpecifier:             &hcmv3.HttpConnectionManager_Rds{Rds: &hcmv3.Rds{ConfigSource: patientADS(), RouteConfigName: TableName}},
		HttpFilters:                HTTPFilters(filterNames(p, captured)...),
		NormalizePath:              wrapperspb.Bool(true),
		StreamIdleTimeout:          durationpb.New(0),
		ServerHeaderTransformation: hcmv3.HttpConnectionManager_PASS_THROUGH,
		SchemeHeaderTransformation: overwriteScheme("http"),
		UpgradeConfigs:             []*hcmv3.HttpConnectionManager_UpgradeConfig{{UpgradeType: "websocket"}},
		HttpProtocolOptions: &corev3.Http1ProtocolOptions{
			AllowAbsoluteUrl: wrapperspb.Bool(true),
			AcceptHttp_10:    true,
			// Some clients offer these unasked, and would get 403.
			IgnoreHttp_11Upgrade: []*matcherv3.StringMatcher{stringMatcher(mesh.Matcher{Kind: mesh.Regexp, Value: `(?i)TLS/.*|h2c`})},
		},
		Http2ProtocolOptions: &corev3.Http2ProtocolOptions{AllowConnect: true},
		LocalReplyConfig:     localReplies(p),
		AccessLog:            accessLog(p.AccessLog),
	}
	if p.OnDemand {
		// The pause has no timeout of its own. Each route switches this one off.
		manager.StreamIdleTimeout = durationpb.New(HostWait)
	}
	return manager
}
