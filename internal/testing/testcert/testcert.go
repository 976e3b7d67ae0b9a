// Package testcert issues certificates for tests.
package testcert

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Pair is a certificate and its key.
type Pair struct {
	Leaf            *x509.Certificate
	CertPEM, KeyPEM string

	key crypto.Signer
}

// NewAuthority returns a pair that can issue others.
func NewAuthority(t testing.TB) *Pair {
	t.Helper()
	return (&Pair{}).Sign(t, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// Issue returns a pair for DNS names.
func (p *Pair) Issue(t testing.TB, names ...string) *Pair {
	t.Helper()
	return p.Sign(t, &x509.Certificate{DNSNames: names}, nil)
}

// Account returns a pair that proves the service account NAMESPACE/NAME.
func (p *Pair) Account(t testing.TB, account string) *Pair {
	t.Helper()
	name := &url.URL{Scheme: "spiffe", Host: "cluster.local", Path: "/ns/" + strings.Replace(account, "/", "/sa/", 1)}
	return p.Sign(t, &x509.Certificate{URIs: []*url.URL{name}}, nil)
}

// Sign returns a pair that is valid now. Without a key it makes one on P-256.
func (p *Pair) Sign(t testing.TB, template *x509.Certificate, key crypto.Signer) *Pair {
	t.Helper()
	if key == nil {
		var err error
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		require.NoError(t, err)
	}
	template.Subject.CommonName = cmp.Or(template.Subject.CommonName, "test")
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, cmp.Or(p.Leaf, template), key.Public(), cmp.Or(p.key, key))
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return &Pair{
		Leaf: leaf, key: key,
		CertPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
}

// SecretYAML returns the pair as the TLS Secret NAMESPACE/NAME.
func (p *Pair) SecretYAML(name string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\napiVersion: v1\nkind: Secret\nmetadata: {namespace: %q, name: %q}\n"+
		"type: kubernetes.io/tls\ndata: {tls.crt: %q, tls.key: %q}\n",
		namespace, name, base64.StdEncoding.EncodeToString([]byte(p.CertPEM)), base64.StdEncoding.EncodeToString([]byte(p.KeyPEM)))
}

// ServeFlags make `xds serve` use TLS on loopback, and accept the authority's client certificates.
func (p *Pair) ServeFlags(t testing.TB) []string {
	t.Helper()
	server := p.Sign(t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}, nil)
	return []string{"--tls-cert", File(t, server.CertPEM), "--tls-key", File(t, server.KeyPEM), "--client-ca", File(t, p.CertPEM)}
}

// BootstrapFlags make `xds bootstrap` trust the authority, and prove the service account NAMESPACE/NAME with a certificate.
func (p *Pair) BootstrapFlags(t testing.TB, account string) []string {
	t.Helper()
	client := p.Account(t, account)
	both := File(t, client.CertPEM+client.KeyPEM)
	return []string{"--ca", File(t, p.CertPEM), "--cert", both, "--key", both}
}

// File returns the path of a new file that holds text.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
