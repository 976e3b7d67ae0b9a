package debug

import (
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// peerTries allows for a Service that sends some of the tries to stale replicas, this one among them.
	peerTries = 10
	// peerTimeout is within the second that a kubelet gives a probe by default.
	peerTimeout = 800 * time.Millisecond
)

// peerClient makes a connection for each request, so that each may reach another replica.
var peerClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Probes serves health, readiness and metrics, which are safe to expose.
func (e *Endpoint) Probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "ok", http.StatusOK) })
	mux.HandleFunc("GET /currentz", func(w http.ResponseWriter, _ *http.Request) { e.answerProbe(w, e.Stale()) })
	// A stale replica is better than none: a Service without endpoints would fail new proxies and the webhook.
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		e.answerProbe(w, e.Stale() && (e.Peers == "" || e.hasCurrentPeer(r.Context())))
	})
	mux.Handle("GET /metrics", promhttp.HandlerFor(e.Metrics, promhttp.HandlerOpts{}))
	return mux
}

func (e *Endpoint) answerProbe(w http.ResponseWriter, behind bool) {
	switch {
	case e.Server.Draining():
		http.Error(w, "shutting down", http.StatusServiceUnavailable)
	case behind:
		http.Error(w, "out of touch with the API server", http.StatusServiceUnavailable)
	case e.snapshot(w) != nil:
		http.Error(w, "ok", http.StatusOK)
	}
}

// hasCurrentPeer reports whether another replica can take this one's proxies.
func (e *Endpoint) hasCurrentPeer(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	answers := make(chan bool, peerTries)
	for range peerTries {
		go func() { answers <- isCurrent(ctx, e.Peers) }()
	}
	for range peerTries {
		if <-answers {
			return true
		}
	}
	return false
}

func isCurrent(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/currentz", nil)
	if err != nil {
		return false
	}
	response, err := peerClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
