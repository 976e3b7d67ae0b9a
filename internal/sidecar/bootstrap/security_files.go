package bootstrap

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cespare/xxhash/v2"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	tlsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/routeset/xds/pkg/translate"
)

// sdsFile is a file that names the files of one secret, and holds nothing secret itself.
// Envoy reads a secret in its bootstrap only once, but watches the files of one that came this way.
type sdsFile struct {
	path   string
	secret *tlsv3.Secret
}

// sdsFiles has nil for each secret that is not in use.
type sdsFiles struct{ ca, cert, token *sdsFile }

func (s Security) sdsFiles() (sdsFiles, error) {
	if err := s.Validate(); err != nil || s.CA == "" {
		return sdsFiles{}, err
	}
	s.SDSDir = cmp.Or(s.SDSDir, filepath.Dir(s.CA))
	// Envoy may start in another folder.
	for _, path := range []*string{&s.CA, &s.Token, &s.Cert, &s.Key, &s.SDSDir} {
		if *path == "" {
			continue
		}
		var err error
		*path, err = filepath.Abs(*path)
		if err != nil {
			return sdsFiles{}, err
		}
	}
	// The hash keeps apart the bootstraps that share a folder.
	file := func(source string, secret *tlsv3.Secret) *sdsFile {
		return &sdsFile{filepath.Join(s.SDSDir, fmt.Sprintf("%s-%016x.json", secret.GetName(), xxhash.Sum64String(source))), secret}
	}
	files := sdsFiles{ca: file(s.CA, &tlsv3.Secret{Name: "xds-ca", Type: &tlsv3.Secret_ValidationContext{
		ValidationContext: &tlsv3.CertificateValidationContext{TrustedCa: fileSource(s.CA)},
	}})}
	if s.Cert != "" {
		files.cert = file(s.Cert+"\x00"+s.Key, &tlsv3.Secret{Name: "xds-cert", Type: &tlsv3.Secret_TlsCertificate{
			TlsCertificate: &tlsv3.TlsCertificate{CertificateChain: fileSource(s.Cert), PrivateKey: fileSource(s.Key)},
		}})
	}
	if s.Token != "" {
		files.token = file(s.Token, &tlsv3.Secret{Name: "xds-token", Type: &tlsv3.Secret_GenericSecret{
			GenericSecret: &tlsv3.GenericSecret{Secret: fileSource(s.Token)},
		}})
	}
	return files, nil
}

func fileSource(path string) *corev3.DataSource {
	return &corev3.DataSource{Specifier: &corev3.DataSource_Filename{Filename: path}}
}

func (f *sdsFile) reference() *tlsv3.SdsSecretConfig {
	return &tlsv3.SdsSecretConfig{Name: f.secret.GetName(), SdsConfig: &corev3.ConfigSource{
		ResourceApiVersion:    corev3.ApiVersion_V3,
		ConfigSourceSpecifier: &corev3.ConfigSource_PathConfigSource{PathConfigSource: &corev3.PathConfigSource{Path: f.path}},
	}}
}

// WriteFiles writes the files that an Envoy bootstrap with these settings refers to. Without TLS there are none.
func (s Security) WriteFiles() error {
	files, err := s.sdsFiles()
	if err != nil {
		return err
	}
	for _, f := range []*sdsFile{files.ca, files.cert, files.token} {
		if f == nil {
			continue
		}
		if err := f.write(); err != nil {
			return fmt.Errorf("%w; point --sds-dir at a folder that can be written and that Envoy sees", err)
		}
	}
	return nil
}

// write leaves the file readable by all, because Envoy often runs as another user.
func (f *sdsFile) write() error {
	text, err := protojson.Marshal(&discoveryv3.DiscoveryResponse{Resources: []*anypb.Any{translate.Pack(f.secret)}})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(f.path, text, 0o644)
}
