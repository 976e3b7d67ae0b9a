package translate

import (
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listenerv3 "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	inspectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/listener/tls_inspector/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

func gatewayListeners(p Profile, certificates []mesh.Certificate) []*listenerv3.Listener {
	all := []*listenerv3.Listener{Listener("http", p.Listen.Addr().String(), p.Listen.Port(), routingChain("http", edgeManager("http", p)))}
	if p.ListenTLS.IsValid() && len(certificates) > 0 {
		secure := Listener("https", p.ListenTLS.Addr().String(), p.ListenTLS.Port())
		secure.ListenerFilters = []*listenerv3.ListenerFilter{{
			Name:       "tls_inspector",
			ConfigType: &listenerv3.ListenerFilter_TypedConfig{TypedConfig: Pack(&inspectorv3.TlsInspector{})},
		}}
		manager := edgeManager("https", p)
		// With a chain each, a new certificate drains no other's connections.
		for _, c := range certificates {
			chain := routingChain(c.ID.String(), manager)
			chain.FilterChainMatch = &listenerv3.FilterChainMatch{ServerNames: c.ServerNames}
			chain.TransportSocket, chain.TransportSocketConnectTimeout = serverTLS(c.ID.String()), durationpb.New(edgeHeaderTimeout)
			secure.FilterChains = append(secure.FilterChains, chain)
		}
		all = append(all, secure)
	}
	for _, l := range all {
		l.PerConnectionBufferLimitBytes = wrapperspb.UInt32(edgeBufferBytes)
		if p.ListenIPv6 {
			port := uint16(l.GetAddress().GetSocketAddress().GetPortValue())
			l.AdditionalAddresses = []*listenerv3.AdditionalAddress{{Address: Address("::", port)}}
		}
	}
	return all
}

func serverTLS(secret string) *corev3.TransportSocket {
	return &corev3.TransportSocket{Name: "tls", ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: Pack(&tlsv3.DownstreamTlsContext{
		CommonTlsContext: &tlsv3.CommonTlsContext{
			AlpnProtocols:                  []string{"h2", "http/1.1"},
			TlsCertificateSdsSecretConfigs: []*tlsv3.SdsSecretConfig{{Name: secret, SdsConfig: ads()}},
		},
	})}}
}

// Secrets are the certificates and keys of a proxy. Only a gateway that proved itself has any.
func Secrets(p Profile, model *mesh.Model) []*tlsv3.Secret {
	if !p.ListenTLS.IsValid() {
		return nil
	}
	bytes := func(b []byte) *corev3.DataSource {
		return &corev3.DataSource{Specifier: &corev3.DataSource_InlineBytes{InlineBytes: b}}
	}
	var all []*tlsv3.Secret
	for _, c := range model.Certificates() {
		all = append(all, &tlsv3.Secret{Name: c.ID.String(), Type: &tlsv3.Secret_TlsCertificate{
			TlsCertificate: &tlsv3.TlsCertificate{CertificateChain: bytes(c.Chain), PrivateKey: bytes(c.Key)},
		}})
	}
	return all
}
