package e2e

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

// TestRouting runs the cases of testdata. Pick some with -run TestRouting/MODE/FILE/HOST.
func TestRouting(t *testing.T) {
	t.Parallel()
	suites := loadSuites(t)
	var manifests strings.Builder
	for _, s := range suites {
		manifests.WriteString(s.manifests)
	}
	server := testbed.Serve(t, manifests.String())

	inEveryMode(t, func(t *testing.T, m mode) {
		proxies := map[string]*testbed.Proxy{}
		for _, caller := range callers(suites) {
			proxies[caller] = m.proxy(t, server, caller)
		}
		for _, s := range suites {
			for _, c := range s.Cases {
				for i, p := range c.Probes {
					t.Run(fmt.Sprintf("%s/%s/%d", s.namespace, c.Host, i+1), func(t *testing.T) {
						if m.envoy == testbed.OldestEnvoy {
							p.To = cmp.Or(p.OldestTo, p.To)
						}
						p.run(t, proxies[p.caller()], c.Host+"."+s.namespace)
					})
				}
			}
		}
	})
}

func (p probe) caller() string { return cmp.Or(p.From, "outside/client") }

func (p probe) run(t *testing.T, proxy *testbed.Proxy, host string) {
	req := testbed.Request{Method: p.Method, URL: p.URL, Header: p.Send, Body: make([]byte, p.BodySize), Absolute: p.Absolute, HTTP2: p.HTTP2}
	if !strings.HasPrefix(req.URL, "http") {
		req.URL = "http://" + host + cmp.Or(req.URL, "/")
	}
	t.Log(cmp.Or(req.Method, http.MethodGet), req.URL, req.Header)

	switch {
	case p.Shares != nil:
		assertShares(t, p.Shares, func() string { return outcome(proxy.Request(t, req)) })
	case p.Socket != nil:
		reply, conn := proxy.Socket(t, req.URL, req.Header...)
		p.assertReply(t, reply)
		if reply.Status == http.StatusSwitchingProtocols {
			time.Sleep(time.Duration(*p.Socket) * time.Millisecond)
			testbed.Converse(t, conn)
		}
	default:
		began := time.Now()
		reply := proxy.Request(t, req)
		assert.GreaterOrEqual(t, time.Since(began), time.Duration(p.MinMillis)*time.Millisecond)
		p.assertReply(t, reply)
		p.assertCalls(t, reply)
	}
}

func (p probe) assertReply(t *testing.T, reply testbed.Reply) {
	assert.Equal(t, cmp.Or(p.Status, http.StatusOK), reply.Status, reply.Body)
	for _, field := range []struct{ name, want, got string }{
		{"to", p.To, shortName(reply.Echo.Backend)},
		{"path", p.Path, reply.Echo.Path},
		{"host", p.Host, reply.Echo.Host},
		{"proto", p.Proto, reply.Echo.Proto},
	} {
		if field.want != "" {
			assert.Equal(t, field.want, field.got, field.name)
		}
	}
	if reply.Echo.SHA256 != "" {
		assert.EqualValues(t, p.BodySize, reply.Echo.Size, "body size at the backend")
	}
	if p.Body != nil {
		assert.Equal(t, *p.Body, reply.Body)
	}
	assertHeaders(t, "the backend sees", p.Sees, reply.Echo.Header)
	assertHeaders(t, "the caller gets", p.Gets, reply.Header)
}

func assertHeaders(t *testing.T, side string, want map[string]*string, got http.Header) {
	for name, value := range want {
		if value == nil {
			assert.Empty(t, got.Values(name), "%s %s", side, name)
		} else if assert.NotEmpty(t, got.Values(name), "%s no %s", side, name) {
			assert.Equal(t, *value, strings.Join(got.Values(name), ","), "%s %s", side, name)
		}
	}
}

func (p probe) assertCalls(t *testing.T, reply testbed.Reply) {
	// A copy, or a try that was given up, may reach its backend after the caller has the answer.
	var tries, copies []testbed.Echo
	testbed.Eventually(t, func() error {
		tries, copies = splitCalls(reply)
		if !t.Failed() && (p.Tries != nil && len(tries) < *p.Tries || p.Mirrored != nil && len(copies) < len(*p.Mirrored)) {
			return fmt.Errorf("only %d tries and %d copies came", len(tries), len(copies))
		}
		return nil
	})
	if p.Tries != nil {
		assert.Len(t, tries, *p.Tries, "tries")
	}
	for i := 1; p.Spread && i < len(tries); i++ {
		assert.NotEqual(t, tries[i-1].Backend, tries[i].Backend, "a retry went to the same endpoint")
	}
	if p.Mirrored == nil {
		return
	}
	var targets []string
	for _, copied := range copies {
		targets = append(targets, shortName(copied.Backend))
		assert.Equal(t, reply.Echo.Host, copied.Host, "the copy's Host")
		assert.Equal(t, reply.Echo.Path, copied.Path, "the copy's path")
		assert.Equal(t, reply.Echo.SHA256, copied.SHA256, "the copy's body")
		assertHeaders(t, "the mirror sees", p.Sees, copied.Header)
	}
	assert.ElementsMatch(t, *p.Mirrored, targets, "mirrored")
}

func splitCalls(reply testbed.Reply) (tries, copies []testbed.Echo) {
	for _, call := range reply.Calls() {
		if slices.Contains(call.Header.Values("x-mirror"), "true") {
			copies = append(copies, call)
		} else {
			tries = append(tries, call)
		}
	}
	return tries, copies
}

// shortName drops the namespace and the instance from a backend's name.
func shortName(backend string) string {
	_, name, _ := strings.Cut(backend, "/")
	name, _, _ = strings.Cut(name, "#")
	return name
}

func outcome(reply testbed.Reply) string {
	if reply.Status == http.StatusOK {
		return shortName(reply.Echo.Backend)
	}
	return strconv.Itoa(reply.Status)
}

// assertShares draws outcomes and compares their percentages with want. An outcome that want lacks must never come.
func assertShares(t *testing.T, want map[string]float64, draw func() string) {
	t.Helper()
	draws := 400
	if len(want) == 1 {
		draws = 60
	}
	counts := map[string]int{}
	for range draws {
		counts[draw()]++
	}
	for name := range counts {
		assert.Contains(t, want, name, "got %v", counts)
	}
	for name, percent := range want {
		assertCount(t, percent, draws, counts[name], name)
	}
}

// assertCount allows 5.5 standard deviations, which chance exceeds a few times in ten million.
func assertCount(t *testing.T, percent float64, draws, got int, name string) {
	t.Helper()
	mean := float64(draws) * percent / 100
	assert.InDelta(t, mean, got, 5.5*math.Sqrt(mean*(1-percent/100)), "%s should get %v%% of %d", name, percent, draws)
}
