package gateway

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/internal/testing/testcert"
)

// browser sends every HTTPS request to one address.
type browser struct {
	*http.Transport
	dials atomic.Int64
}

func newBrowser(t *testing.T, addr string, authority *testcert.Pair, keepAlive, http2 bool) *browser {
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	b := &browser{Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: !keepAlive,
		ForceAttemptHTTP2: http2,
	}}
	b.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		b.dials.Add(1)
		return (&net.Dialer{}).DialContext(ctx, network, addr)
	}
	t.Cleanup(b.CloseIdleConnections)
	return b
}

// post returns what the backend received and the certificate that the gateway showed. Nothing repeats a POST.
func (b *browser) post(url string) (echo testbed.Echo, shown *x509.Certificate, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, io.NopCloser(strings.NewReader("body")))
	if err != nil {
		return echo, nil, err
	}
	request.Header.Set("x-forwarded-proto", "http")
	response, err := b.RoundTrip(request)
	if err != nil {
		return echo, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK || b.ForceAttemptHTTP2 != (response.ProtoMajor == 2) {
		return echo, nil, fmt.Errorf("%s %s %s %w", response.Proto, response.Status, body, err)
	}
	return echo, response.TLS.PeerCertificates[0], json.Unmarshal(body, &echo)
}

func (b *browser) awaitCertificate(t *testing.T, url string, want *testcert.Pair) {
	t.Helper()
	testbed.Eventually(t, func() error {
		_, shown, err := b.post(url)
		if err == nil && !shown.Equal(want.Leaf) {
			return fmt.Errorf("%s shows another certificate, for %s", url, shown.DNSNames)
		}
		return err
	})
}

func (b *browser) awaitRefusal(t *testing.T, url string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		if _, _, err := b.post(url); err == nil {
			return fmt.Errorf("%s still answers", url)
		}
		return nil
	})
}

// load keeps each browser posting, and fails the test if a request does. Its result stops that.
func load(t *testing.T, url string, browsers ...*browser) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	for _, b := range browsers {
		running.Go(func() {
			for !stopped.Load() {
				if _, _, err := b.post(url); !assert.NoError(t, err, "under load") {
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

const (
	secureSite   = "https://shop.test/"
	secureRoutes = `routes:
- {matches: [{port: 80, path: {exact: /port}}], redirect: {scheme: https}}
- {matches: [{scheme: {exact: https}}], to: [{service: web}]}
- redirect: {scheme: https}`
)

func secureFlags(t *testing.T, authority *testcert.Pair) []string {
	return append(authority.ServeFlags(t), "--gateway-allow=shop=*.test", "--gateway-secrets=edge", "--gateway-account=edge/gateway")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	authority := testcert.NewAuthority(t)
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P521(), rand.Reader)
	require.NoError(t, err)
	inEveryMode(t, func(t *testing.T, m mode) {
		web, addr := testbed.StartBackend(t, "shop/web"), testbed.FreeAddr(t)
		server := testbed.Serve(t, testbed.MeshYAML(web)+published("shop/site", "shop.test, a.more.test, bad.test", secureRoutes)+
			authority.Issue(t, "bad.test").SecretYAML("shop/elsewhere"), secureFlags(t, authority)...)
		gateway := m.gateway(t, server, append(authority.BootstrapFlags(t, "edge/gateway"), "--listen-tls", addr)...)
		fresh := newBrowser(t, addr, authority, false, false)
		kept := newBrowser(t, addr, authority, true, false)
		multiplexed := newBrowser(t, addr, authority, true, true)
		present := func(name, url string, pair *testcert.Pair) {
			t.Helper()
			server.Write(t, name+".yaml", pair.SecretYAML("edge/"+name))
			fresh.awaitCertificate(t, url, pair)
		}

		present("shop", secureSite, authority.Issue(t, "shop.test"))
		assert.Equal(t, secureSite+"port", gateway.Get(t, "http://shop.test/port").Header.Get("Location"))
		for _, url := range []string{secureSite, secureSite + "port", "https://shop.test:8443/"} {
			echo, _, err := multiplexed.post(url)
			require.NoError(t, err, url)
			assert.Equal(t, "https", echo.Header.Get("x-forwarded-proto"))
		}
		multiplexed.dials.Store(0)

		stop := load(t, secureSite, fresh, kept, multiplexed)
		present("shop", secureSite, authority.Sign(t, &x509.Certificate{DNSNames: []string{"shop.test"}}, rsaKey))
		present("more", "https://a.more.test/", authority.Sign(t, &x509.Certificate{DNSNames: []string{"*.more.test"}}, ecKey))

		bad := authority.Issue(t, "bad.test")
		bad.KeyPEM = authority.KeyPEM
		server.Write(t, "bad.yaml", bad.SecretYAML("edge/bad"))
		present("shop", secureSite, authority.Issue(t, "shop.test"))
		_, _, err := fresh.post("https://bad.test/")
		require.Error(t, err)
		assert.Contains(t, server.Log(), "private key does not match")

		server.Remove(t, "more.yaml")
		fresh.awaitRefusal(t, "https://a.more.test/")
		server.Kill()
		offline := authority.Issue(t, "shop.test")
		server.Write(t, "shop.yaml", offline.SecretYAML("edge/shop"))
		server.Start(t)
		fresh.awaitCertificate(t, secureSite, offline)
		present("more", "https://a.more.test/", authority.Issue(t, "a.more.test"))
		assert.Equal(t, []int64{1, 0}, []int64{kept.dials.Load(), multiplexed.dials.Load()}, "no open connection was cut")

		// Other names make another filter chain, and so does another Secret.
		present("shop", secureSite, authority.Issue(t, "shop.test", "www.shop.test"))
		present("a-shop", secureSite, authority.Issue(t, "shop.test", "www.shop.test"))
		stop()

		// A gateway that starts later has its certificates once it is ready.
		later := testbed.FreeAddr(t)
		m.gateway(t, server, append(authority.BootstrapFlags(t, "edge/gateway"), "--listen-tls", later)...)
		_, _, err = newBrowser(t, later, authority, false, false).post(secureSite)
		require.NoError(t, err)
	})
}

func TestSecretsFromCluster(t *testing.T) {
	t.Parallel()
	authority, kube, web, addr := testcert.NewAuthority(t), testbed.StartKube(t), testbed.StartBackend(t, "shop/web"), testbed.FreeAddr(t)
	kube.CreateNamespace(t, "shop")
	kube.CreateNamespace(t, "edge")
	kube.CreateServiceAccount(t, "edge", "gateway")
	pod := testbed.NewPod("edge", "gateway-1", nil)
	pod.Spec.ServiceAccountName = "gateway"
	pod = kube.CreatePod(t, pod, testbed.BackendIP(t))
	token := kube.Token(t, "edge", "gateway", authenticationv1.TokenRequestSpec{
		Audiences:      []string{"xds"},
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
	first, second := authority.Issue(t, "shop.test"), authority.Issue(t, "shop.test")
	kube.Apply(t, testbed.MeshYAML(web)+published("shop/site", "shop.test", secureRoutes)+first.SecretYAML("edge/shop"))
	server := testbed.ServeKube(t, kube.Kubeconfig, secureFlags(t, authority)...)
	mode{}.gateway(t, server, "--ca", testcert.File(t, authority.CertPEM), "--token", testcert.File(t, token), "--listen-tls", addr)

	fresh := newBrowser(t, addr, authority, false, true)
	fresh.awaitCertificate(t, secureSite, first)
	stop := load(t, secureSite, fresh)
	kube.Apply(t, second.SecretYAML("edge/shop"))
	fresh.awaitCertificate(t, secureSite, second)
	stop()
	kube.Kubectl(t, "delete", "secret", "-n", "edge", "shop")
	fresh.awaitRefusal(t, secureSite)
}
