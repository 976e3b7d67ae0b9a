package translate

import (
	"net/netip"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// Assignment lists the endpoints of a cluster, with the fallback at the second priority.
func Assignment(cluster string, a mesh.Assignment) *endpointv3.ClusterLoadAssignment {
	out := &endpointv3.ClusterLoadAssignment{ClusterName: cluster}
	if len(a.Addresses) > 0 {
		out.Endpoints = append(out.Endpoints, locality(0, a.Addresses...))
	}
	if a.Fallback.IsValid() {
		out.Endpoints = append(out.Endpoints, locality(1, a.Fallback))
	}
	if a.Fallback.IsValid() && a.LastResort {
		// By default the second priority gets some traffic once 29% of the first is ejected.
		out.Policy = &endpointv3.ClusterLoadAssignment_Policy{OverprovisioningFactor: wrapperspb.UInt32(uint32(100 * len(a.Addresses)))}
	}
	return out
}

// locality suits gRPC clients too, which pass over one without a weight.
func locality(priority uint32, addresses ...netip.AddrPort) *endpointv3.LocalityLbEndpoints {
	l := &endpointv3.LocalityLbEndpoints{Locality: &corev3.Locality{}, LoadBalancingWeight: wrapperspb.UInt32(1), Priority: priority}
	for _, address := range addresses {
		l.LbEndpoints = append(l.LbEndpoints, lbEndpoint(address.Addr().String(), address.Port()))
	}
	return l
}

// StaticAssignment gives a cluster one address or DNS name.
func StaticAssignment(cluster, host string, port uint16) *endpointv3.ClusterLoadAssignment {
	return &endpointv3.ClusterLoadAssignment{
		ClusterName: cluster,
		Endpoints:   []*endpointv3.LocalityLbEndpoints{{LbEndpoints: []*endpointv3.LbEndpoint{lbEndpoint(host, port)}}},
	}
}

func lbEndpoint(host string, port uint16) *endpointv3.LbEndpoint {
	return &endpointv3.LbEndpoint{
		HostIdentifier: &endpointv3.LbEndpoint_Endpoint{Endpoint: &endpointv3.Endpoint{Address: Address(host, port)}},
	}
}
