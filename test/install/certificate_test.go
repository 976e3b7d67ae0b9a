package install

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/node"
)

// keyPair is a certificate with its key. The zero value signs as a new authority would.
type keyPair struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM string
}

// sign issues a certificate for a URI or a DNS name.
func (parent keyPair) sign(t *testing.T, name string, life time.Duration) keyPair {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: rand.Text()},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().Add(life),
	}
	if uri, _ := url.Parse(name); parent.cert == nil {
		template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
		parent = keyPair{cert: template, key: key}
	} else if uri.IsAbs() {
		template.URIs = []*url.URL{uri}
	} else {
		template.DNSNames = []string{name}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent.cert, key.Public(), parent.key)
	require.NoError(t, err)
	cert, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	certPEM, err := certutil.EncodeCertificates(cert)
	require.NoError(t, err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	return keyPair{cert, key, string(certPEM), string(keyPEM)}
}

func newAuthority(t *testing.T) keyPair { return keyPair{}.sign(t, "", time.Hour) }

// files are what one side needs: a certificate of its own, and the authority to trust.
func (parent keyPair) files(t *testing.T, name string, life time.Duration) map[string]string {
	own := parent.sign(t, name, life)
	return map[string]string{"ca.crt": parent.certPEM, "tls.crt": own.certPEM, "tls.key": own.keyPEM}
}

func serveMutual(t *testing.T, yaml string, v volume, flags ...string) *testbed.Server {
	flags = append(flags, "--tls-cert", v.path("tls.crt"), "--tls-key", v.path("tls.key"), "--client-ca", v.path("ca.crt"))
	return testbed.Serve(t, yaml, flags...)
}

func TestCertificatesRotate(t *testing.T) {
	t.Parallel()
	for name, envoy := range map[string]testbed.Tool{"newest": testbed.Envoy, "oldest": testbed.OldestEnvoy} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const identity = "spiffe://example.org/ns/shop/sa/front"
			ca, web := newAuthority(t), testbed.StartBackend(t, "shop/web")
			serving, proof := newVolume(t, ca.files(t, serverName, time.Hour)), newVolume(t, ca.files(t, identity, time.Hour))
			s := serveMutual(t, testbed.MeshYAML(web), serving)
			proxy := testbed.StartProxy(t, testbed.ProxyOptions{Server: s.Addr, Workload: "bank/admin", Envoy: envoy, Flags: []string{
				"--ca", proof.path("ca.crt"), "--cert", proof.path("tls.crt"), "--key", proof.path("tls.key"), "--server-name", serverName,
			}})
			awaitCallers(t, s, "shop/front:latest")
			underLoad(t, "http://web/", proxy)

			// A proxy comes back with this certificate, and must leave again by itself when it expires.
			proof.project(t, ca.files(t, identity+"/revision/brief", 15*time.Second))
			s.Restart(t)
			awaitCallers(t, s, "shop/front:brief")

			ca = newAuthority(t)
			serving.project(t, ca.files(t, serverName, time.Hour))
			proof.project(t, ca.files(t, identity+"/service/cart/revision/v2", time.Hour))
			awaitCallers(t, s, "shop/cart:v2")
		})
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	t.Parallel()
	ca := newAuthority(t)
	s := serveMutual(t, "", newVolume(t, ca.files(t, serverName, time.Hour)), "--gateway-account", "edge/gateway")
	ask := func(own keyPair, role node.Role) error {
		return newClient(t, s.Addr, ca.certPEM, tls.Certificate{Certificate: [][]byte{own.cert.Raw}, PrivateKey: own.key}).ask(t, "", role)
	}
	const gateway = "spiffe://example.org/ns/edge/sa/gateway"
	require.NoError(t, ask(ca.sign(t, gateway, time.Hour), node.Gateway))
	require.Error(t, ask(ca.sign(t, gateway, -time.Minute), node.Gateway))
	require.Error(t, ask(newAuthority(t).sign(t, gateway, time.Hour), node.Gateway))
	otherAccount := ca.sign(t, "spiffe://example.org/ns/edge/sa/web/service/gateway", time.Hour)
	require.ErrorContains(t, ask(otherAccount, node.Gateway), "may not act as a gateway")
	require.ErrorContains(t, ask(ca.sign(t, "front.shop", time.Hour), node.Sidecar), "it needs one, spiffe://")
	require.ErrorContains(t, newClient(t, s.Addr, ca.certPEM).ask(t, "", node.Sidecar),
		"needs a service-account token or a client certificate")
	require.ErrorContains(t, newClient(t, s.Addr, ca.certPEM).ask(t, "text", node.Sidecar), "cannot check a token")

	proof := newVolume(t, ca.files(t, gateway, time.Hour))
	misled := testbed.StartProxy(t, testbed.ProxyOptions{Server: s.Addr, Workload: "shop/front", NoWait: true, Flags: []string{
		"--ca", proof.path("ca.crt"), "--cert", proof.path("tls.crt"), "--key", proof.path("tls.key"), "--server-name", "other.example",
	}})
	misled.Await(t, func() error {
		if misled.Stats(t, "fail_verify_san")["cluster.xds.ssl.fail_verify_san"] == 0 {
			return errors.New("the proxy has not refused the server's name")
		}
		return nil
	})
}

func TestUnsafeFlagsAreRefused(t *testing.T) {
	t.Parallel()
	serve := "serve -f " + t.TempDir()
	for args, want := range map[string]string{
		serve + " --xds-address 10.244.255.1:0":                          "would show the whole mesh",
		serve + " --xds-address 10.244.255.1:0 --tls-cert a --tls-key b": "would show the whole mesh",
		serve + " --client-ca a":                                         "--client-ca needs TLS",
		serve + " --tls-secret a/b":                                      "needs a cluster",
		serve + " --tls-cert a":                                          "go together",
		serve + " --tls-cert absent --tls-key b":                         "--tls-cert: open absent",
		serve + " --gateway-account a/b":                                 "needs proxies to prove",
		"bootstrap --token a":                                            "never sent without TLS",
		"bootstrap --grpc --token a":                                     "never sent without TLS",
		"bootstrap --ca a --cert b":                                      "go together",
	} {
		p := testbed.StartProcess(t, exec.Command(testbed.XDS(t), strings.Fields(args)...))
		awaitLog(t, p, want)
		assert.Error(t, p.Wait(), args)
	}
}
