//go:build node

package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/routeset/xds/internal/testing/testbed"
)

const publicURL = "http://" + publicDomain + "/"

// createCertificate gives the gateway one for publicDomain, and returns a configuration that trusts it.
func (c *cluster) createCertificate(t *testing.T) *tls.Config {
	chain, key, err := cert.GenerateSelfSignedCertKey(publicDomain, nil, nil)
	require.NoError(t, err)
	_, err = c.Client.CoreV1().Secrets("edge").Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "www"}, Type: corev1.SecretTypeTLS,
		Data: map[string][]byte{corev1.TLSCertKey: chain, corev1.TLSPrivateKeyKey: key},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	roots, err := cert.NewPoolFromBytes(chain)
	require.NoError(t, err)
	return &tls.Config{RootCAs: roots, ServerName: publicDomain}
}

func (c *cluster) gatewayServes(t *testing.T) {
	addresses := c.clusterIPs(t, system+"/xds-gateway")
	require.Len(t, addresses, 2)
	for _, ip := range addresses {
		plain := testbed.NewClient(t, net.JoinHostPort(ip, "80"))
		plain.AwaitStatus(t, publicURL, http.StatusOK)
		assert.Equal(t, routed, plain.Get(t, publicURL).Body)

		browser := &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{
			DialTLSContext: func(context.Context, string, string) (net.Conn, error) {
				return tls.Dial("tcp", net.JoinHostPort(ip, "443"), c.browser)
			},
		}}
		response, err := browser.Get("https://" + publicDomain)
		require.NoError(t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, routed, string(body))
		browser.CloseIdleConnections()
	}

	t.Run("also after its Envoy froze", func(t *testing.T) {
		c.signalContainer(t, &c.podsOf(t, "gateway")[0], "envoy", syscall.SIGSTOP)
		testbed.NewClient(t, net.JoinHostPort(addresses[0], "80")).AwaitStatus(t, publicURL, http.StatusOK)
	})
}

func (c *cluster) gatewayDrains(t *testing.T) {
	address := net.JoinHostPort(c.clusterIPs(t, system+"/xds-gateway")[0], "80")
	old, client := c.podsOf(t, "gateway")[0], testbed.NewClient(t, address)
	client.AwaitStatus(t, publicURL, http.StatusOK)
	// Each connection nearly always has a request under way, so one that is cut shows.
	load := client.StartLoad(t, publicURL+"?sleep=50ms")
	load.AwaitMore(t, 20)
	// This one outlasts gateway.drainSeconds.
	slow := make(chan error, 1)
	go func() {
		reply, err := client.Do(t.Context(), testbed.Request{Method: http.MethodPost, URL: publicURL + "?sleep=15s"})
		if err == nil && reply.Body != routed {
			err = fmt.Errorf("%d %s", reply.Status, reply.Body)
		}
		slow <- err
	}()

	c.Kubectl(t, "rollout", "restart", "-n", system, "deployment/xds-gateway")
	start := time.Now()
	c.Kubectl(t, "wait", "-n", system, "pod/"+old.Name, "--for=delete", patience)
	load.AwaitMore(t, 20)
	result := load.Stop()
	t.Logf("%d requests; the old pod was gone after %v", result.Total, time.Since(start).Round(time.Second))
	assert.Empty(t, result.Failed)
	require.NoError(t, <-slow)
}
