package translate

import (
	"cmp"
	"math"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	caresv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/network/dns_resolver/cares/v3"
	upstreamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// warmingLimit bounds how long a cluster waits for its endpoints. Envoy takes no other cluster meanwhile.
const warmingLimit = 5 * time.Second

var balancers = map[string]clusterv3.Cluster_LbPolicy{
	"leastRequest": clusterv3.Cluster_LEAST_REQUEST,
	"random":       clusterv3.Cluster_RANDOM,
	hashBalancer:   clusterv3.Cluster_RING_HASH,
}

// Cluster is the cluster of a backend.
func Cluster(b mesh.Backend) *clusterv3.Cluster {
	policy := cmp.Or(b.Policy, &v1beta1.Policy{})
	c := &clusterv3.Cluster{
		Name:            ClusterName(b),
		AltStatName:     statName(b),
		LbPolicy:        balancers[balancer(policy)],
		CircuitBreakers: circuitBreakers(policy),
	}
	if policy.Outliers != (v1beta1.Outliers{}) {
		c.OutlierDetection = outlierDetection(policy.Outliers)
		// By default Envoy goes back to ejected endpoints once half are out.
		c.CommonLbConfig = &clusterv3.Cluster_CommonLbConfig{HealthyPanicThreshold: &typev3.Percent{}}
	}
	if b.HTTP2 {
		c.TypedExtensionProtocolOptions = ProtocolOptions(HTTP2(&corev3.Http2ProtocolOptions{AllowConnect: true}))
	}
	if b.DNS != "" {
		resolveByDNS(c, b)
		return c
	}
	source := ads()
	source.InitialFetchTimeout = durationpb.New(warmingLimit)
	c.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_EDS}
	c.EdsClusterConfig = &clusterv3.Cluster_EdsClusterConfig{EdsConfig: source}
	return c
}

func resolveByDNS(c *clusterv3.Cluster, b mesh.Backend) {
	c.ClusterDiscoveryType = &clusterv3.Cluster_Type{Type: clusterv3.Cluster_STRICT_DNS}
	c.LoadAssignment = StaticAssignment(c.GetName(), b.DNS, b.Port)
	c.DnsLookupFamily = clusterv3.Cluster_V4_PREFERRED
	c.TypedDnsResolverConfig = extension("envoy.network.dns_resolver.cares", &caresv3.CaresDnsResolverConfig{
		QueryTimeoutSeconds: wrapperspb.UInt64(1), QueryTries: wrapperspb.UInt32(2),
	})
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

// circuitBreakers lifts Envoy's hidden limits of 1,024 requests and 3 retries.
func circuitBreakers(p *v1beta1.Policy) *clusterv3.CircuitBreakers {
	limit := func(n int) *wrapperspb.UInt32Value { return optionalCount(cmp.Or(n, math.MaxInt32)) }
	t := &clusterv3.CircuitBreakers_Thresholds{
		MaxConnections:     limit(p.Limits.MaxConnections),
		MaxPendingRequests: limit(p.Limits.MaxPendingRequests),
		MaxRequests:        limit(p.Limits.MaxRequests),
		MaxRetries:         limit(0),
	}
	if p.RetryBudget != (v1beta1.RetryBudget{}) {
		t.RetryBudget = &clusterv3.CircuitBreakers_Thresholds_RetryBudget{
			BudgetPercent:       &typev3.Percent{Value: float64(cmp.Or(p.RetryBudget.Percentage, 20))},
			MinRetryConcurrency: optionalCount(p.RetryBudget.MinRetries),
		}
	}
	return &clusterv3.CircuitBreakers{Thresholds: []*clusterv3.CircuitBreakers_Thresholds{t}}
}

func outlierDetection(o v1beta1.Outliers) *clusterv3.OutlierDetection {
	return &clusterv3.OutlierDetection{
		Consecutive_5Xx:      optionalCount(o.ConsecutiveErrors),
		Interval:             optionalDuration(time.Duration(o.IntervalMillis) * time.Millisecond),
		BaseEjectionTime:     optionalDuration(time.Duration(o.EjectionMillis) * time.Millisecond),
		MaxEjectionPercent:   optionalCount(o.MaxEjectionPercentage),
		AlwaysEjectOneHost:   wrapperspb.Bool(true),
		EnforcingSuccessRate: wrapperspb.UInt32(0),
	}
}

// Assignment lists the endpoints of a cluster. It suits gRPC clients too, which pass over a locality without a weight.
func Assignment(cluster string, endpoints []mesh.Endpoint) *endpointv3.ClusterLoadAssignment {
	a := &endpointv3.ClusterLoadAssignment{ClusterName: cluster}
	if len(endpoints) == 0 {
		return a
	}
	locality := &endpointv3.LocalityLbEndpoints{Locality: &corev3.Locality{}, LoadBalancingWeight: wrapperspb.UInt32(1)}
	for _, e := range endpoints {
		locality.LbEndpoints = append(locality.LbEndpoints, lbEndpoint(e.Address.Addr().String(), e.Address.Port()))
	}
	a.Endpoints = append(a.Endpoints, locality)
	return a
}

// StaticAssignment gives a cluster one address or DNS name.
func StaticAssignment(cluster, host string, port uint16) *endpointv3.ClusterLoadAssignment {
	return &endpointv3.ClusterLoadAssignment{
		ClusterName: cluster,
		Endpoints:   []*endpointv3.LocalityLbEndpoints{{LbEndpoints: []*endpointv3.LbEndpoint{lbEndpoint(host, port)}}},
	}
}

func lbEndpoint(host string, port uint16) *endpointv3.LbEndpoint {
	return &endpointv3.LbEndpoint{HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: Address(host, port)}}}
}
