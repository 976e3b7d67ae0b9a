package soak

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/routeset/xds/internal/testing/testbed"
)

// The readiness probe is about as quick as the chart's.
const (
	probePeriod  = time.Second
	probeTimeout = 3 * time.Second
)

type replica struct {
	*testbed.Server
	name string
	// api is its link to the API server.
	api *testbed.Link
}

// controlPlane is two replicas behind a Service, which leads only to those that are ready.
type controlPlane struct {
	replicas []*replica
	// probes is the Service's port for the replicas' questions to each other.
	probes *testbed.Link

	mu    sync.Mutex
	ready []*replica
	// links are the proxies' ways to the Service.
	links []*testbed.Link
}

func startControlPlane(t *testing.T, kube *testbed.Kube, j *journal) *controlPlane {
	t.Helper()
	p := &controlPlane{probes: testbed.NewLink(t)}
	var probing sync.WaitGroup
	for _, name := range []string{"a", "b"} {
		api, kubeconfig := kube.Link(t)
		// The short grace has clusters removed many times even in a short run.
		server := testbed.ServeKube(t, kubeconfig,
			"--replica-name", name, "--peers", p.probes.Addr, "--cluster-grace", "5s", "--log-level", "debug")
		r := &replica{Server: server, name: name, api: api}
		p.replicas = append(p.replicas, r)
		p.setReady(r, true)
		debug := testbed.NewClient(t, r.DebugAddr)
		probing.Go(func() { p.probe(t.Context(), r, debug, j) })
	}
	t.Cleanup(probing.Wait)
	return p
}

// probe does the work of a kubelet and the EndpointSlice controller.
func (p *controlPlane) probe(ctx context.Context, r *replica, debug *testbed.Client, j *journal) {
	for ctx.Err() == nil {
		limited, cancel := context.WithTimeout(ctx, probeTimeout)
		reply, err := debug.Do(limited, testbed.Request{URL: "http://localhost/readyz"})
		cancel()
		ready := err == nil && reply.Status == http.StatusOK
		if p.setReady(r, ready) {
			j.notef("readiness", "replica %s is ready: %t", r.name, ready)
		}
		time.Sleep(probePeriod)
	}
}

// setReady reports whether that is news.
func (p *controlPlane) setReady(r *replica, ready bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Contains(p.ready, r) == ready {
		return false
	}
	p.ready = slices.DeleteFunc(p.ready, func(other *replica) bool { return other == r })
	if ready {
		p.ready = append(p.ready, r)
	}
	p.retarget()
	return true
}

func (p *controlPlane) retarget() {
	var xds, probes []string
	for _, r := range p.ready {
		xds, probes = append(xds, r.Addr), append(probes, r.DebugAddr)
	}
	p.probes.SetTargets(probes...)
	for _, link := range p.links {
		link.SetTargets(xds...)
	}
}

// newLink returns a way to the Service for one proxy.
func (p *controlPlane) newLink(t *testing.T) *testbed.Link {
	t.Helper()
	link := testbed.NewLink(t)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.links = append(p.links, link)
	p.retarget()
	return link
}

// recovered returns nil once every replica is current and in the Service.
func (p *controlPlane) recovered(t *testing.T) error {
	t.Helper()
	p.mu.Lock()
	ready := slices.Clone(p.ready)
	p.mu.Unlock()
	for _, r := range p.replicas {
		if !slices.Contains(ready, r) {
			return fmt.Errorf("replica %s is not ready", r.name)
		}
		if reply := r.Debug(t, "/currentz"); reply.Status != http.StatusOK {
			return fmt.Errorf("replica %s: %s", r.name, strings.TrimSpace(reply.Body))
		}
	}
	return nil
}
