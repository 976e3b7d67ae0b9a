package bootstrap

import (
	"cmp"
	"errors"
	"net"
	"net/netip"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	injectorv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/credential_injector/v3"
	codecv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/upstream_codec/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	genericv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/http/injected_credentials/generic/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	httpv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"github.com/spf13/pflag"

	"github.com/routeset/xds/pkg/translate"
)

// Security says how a client and its server prove who they are. The files need not exist
// until the client starts, and it reads each again when it is replaced by a rename.
type Security struct {
	// CA is a PEM file of the authorities that vouch for the server. It turns TLS on.
	CA string
	// ServerName is the name in the server's certificate. The default is the host that is dialled.
	ServerName string
	// Token is a file that holds a service-account token.
	Token string
	// Cert and Key are the PEM files of a client certificate.
	Cert, Key string
	// SDSDir is the folder that WriteFiles writes to. The default is that of CA.
	SDSDir string
}

// AddFlags adds a flag for each field.
func (s *Security) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.CA, "ca", "", "use TLS, and trust the authorities in this PEM `file`")
	flags.StringVar(&s.ServerName, "server-name", "", "the `name` in the server's certificate (default the host of --server)")
	flags.StringVar(&s.Token, "token", "", "prove the workload with the service-account token in this `file`")
	flags.StringVar(&s.Cert, "cert", "", "prove the workload with the client certificate in this PEM `file`")
	flags.StringVar(&s.Key, "key", "", "the PEM `file` with the key of --cert")
	flags.StringVar(&s.SDSDir, "sds-dir", "", "the `folder` for the small files through which Envoy reloads the above (default that of --ca)")
}

// Validate refuses fields that do not go together.
func (s Security) Validate() error {
	switch {
	case s.CA == "" && s.Token != "":
		return errors.New("--token needs --ca: a token is never sent without TLS")
	case s.CA == "" && s != Security{}:
		return errors.New("--cert, --key, --server-name and --sds-dir need --ca, which turns TLS on")
	case (s.Cert == "") != (s.Key == ""):
		return errors.New("--cert and --key go together")
	case s.Token != "" && s.Cert != "":
		return errors.New("give one proof: --token or --cert")
	}
	return nil
}

// secure adds the proofs to an Envoy bootstrap, whose first cluster leads to the server.
func (o Options) secure(b *bootstrapv3.Bootstrap) error {
	files, err := o.sdsFiles()
	if err != nil || files.ca == nil {
		return err
	}
	host, _, err := net.SplitHostPort(o.Server)
	if err != nil {
		return err
	}
	server := b.GetStaticResources().GetClusters()[0]
	server.TransportSocket = &corev3.TransportSocket{
		Name:       "envoy.transport_sockets.tls",
		ConfigType: &corev3.TransportSocket_TypedConfig{TypedConfig: translate.Pack(upstreamTLS(cmp.Or(o.ServerName, host), files))},
	}
	if files.token == nil {
		return nil
	}
	return sendToken(server, files.token)
}

func upstreamTLS(name string, files sdsFiles) *tlsv3.UpstreamTlsContext {
	san, sni := tlsv3.SubjectAltNameMatcher_DNS, name
	if ip, err := netip.ParseAddr(name); err == nil {
		san, sni, name = tlsv3.SubjectAltNameMatcher_IP_ADDRESS, "", ip.String()
	}
	validation := &tlsv3.CommonTlsContext_CombinedCertificateValidationContext{
		DefaultValidationContext: &tlsv3.CertificateValidationContext{MatchTypedSubjectAltNames: []*tlsv3.SubjectAltNameMatcher{{
			SanType: san, Matcher: &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: name}},
		}}},
		ValidationContextSdsSecretConfig: files.ca.reference(),
	}
	common := &tlsv3.CommonTlsContext{
		AlpnProtocols: []string{"h2"},
		// As a client Envoy stops at 1.2 unless told, which would show its certificate to the network.
		TlsParams:             &tlsv3.TlsParameters{TlsMaximumProtocolVersion: tlsv3.TlsParameters_TLSv1_3},
		ValidationContextType: &tlsv3.CommonTlsContext_CombinedValidationContext{CombinedValidationContext: validation},
	}
	if files.cert != nil {
		common.TlsCertificateSdsSecretConfigs = []*tlsv3.SdsSecretConfig{files.cert.reference()}
	}
	return &tlsv3.UpstreamTlsContext{Sni: sni, CommonTlsContext: common}
}

// sendToken puts the token's present content on each new stream. The initial metadata of a gRPC service could only hold a fixed one.
func sendToken(server *clusterv3.Cluster, token *sdsFile) error {
	var options httpv3.HttpProtocolOptions
	packed := server.GetTypedExtensionProtocolOptions()[string(options.ProtoReflect().Descriptor().FullName())]
	if err := packed.UnmarshalTo(&options); err != nil {
		return err
	}
	injector := &injectorv3.CredentialInjector{Overwrite: true, Credential: &corev3.TypedExtensionConfig{
		Name:        "envoy.http.injected_credentials.generic",
		TypedConfig: translate.Pack(&genericv3.Generic{Credential: token.reference(), HeaderValuePrefix: "Bearer "}),
	}}
	codec := translate.Pack(&codecv3.UpstreamCodec{})
	options.HttpFilters = []*hcmv3.HttpFilter{
		{Name: "envoy.filters.http.credential_injector", ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: translate.Pack(injector)}},
		{Name: "envoy.filters.http.upstream_codec", ConfigType: &hcmv3.HttpFilter_TypedConfig{TypedConfig: codec}},
	}
	server.TypedExtensionProtocolOptions = translate.ProtocolOptions(&options)
	return nil
}
