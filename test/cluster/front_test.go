package cluster

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/internal/testing/testbed"
)

// linked returns the site as an administrator sees it through a link.
func (s site) linked(t *testing.T) (site, *testbed.Link) {
	t.Helper()
	link, kubeconfig := s.Link(t)
	s.kubeconfig = kubeconfig
	return s, link
}

// through returns the site as an administrator sees it through a front that may tamper with each answer.
func (s site) through(t *testing.T, tamper func(*http.Response) error) site {
	t.Helper()
	transport, err := rest.TransportFor(s.Config)
	require.NoError(t, err)
	target, err := url.Parse(s.Config.Host)
	require.NoError(t, err)
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, ModifyResponse: tamper,
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	})
	t.Cleanup(front.Close)
	s.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf(`{clusters: [{name: c, cluster: {server: %q}}],
  contexts: [{name: c, context: {cluster: c}}], current-context: c}`, front.URL)
	require.NoError(t, os.WriteFile(s.kubeconfig, []byte(config), 0o600))
	return s
}

func forRouteSets(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/routesets") }

// delayed returns the site as seen through a front whose answers to some requests wait while the gate is locked.
func (s site) delayed(t *testing.T, gate *sync.RWMutex, concerns func(*http.Request) bool) site {
	t.Helper()
	return s.through(t, func(r *http.Response) error {
		if concerns(r.Request) {
			r.Body = gated{r.Body, gate}
		}
		return nil
	})
}

type gated struct {
	io.ReadCloser
	gate *sync.RWMutex
}

func (g gated) Read(p []byte) (int, error) {
	n, err := g.ReadCloser.Read(p)
	g.gate.RLock()
	defer g.gate.RUnlock()
	return n, err
}

// breaker is a front's switch for some requests. While it is open, their watches end and they get its status.
type breaker struct {
	concerns func(*http.Request) bool

	mu     sync.Mutex
	status int
	bodies []io.Closer
}

// set opens the breaker, or closes it if the status is 0.
func (b *breaker) set(status int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.status = status
	for _, body := range b.bodies {
		body.Close()
	}
	b.bodies = nil
}

func (b *breaker) tamper(r *http.Response) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case !b.concerns(r.Request):
	case b.status == 0:
		b.bodies = append(b.bodies, r.Body)
	default:
		r.Body.Close()
		r.StatusCode, r.Header, r.Body, r.ContentLength = b.status, http.Header{}, http.NoBody, 0
	}
	return nil
}
