// Package status tells a cluster what the server has made of its objects: conditions, Events,
// and a Service that gives each RouteSet of its own a name in DNS.
//
// Each replica keeps a Lease. The leader lists in its Lease the RouteSets that it wants to call
// Programmed, and every replica answers in its own for the proxies that it serves. One watch
// brings all the Leases in order, so a leader that sees its own answer has also seen every
// replica that joined before it asked. One that joins later reads the cluster after the edit.
package status

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// MaxNameLength bounds the name of a replica, as an Event does.
const MaxNameLength = 128

// Options configure a Reporter.
type Options struct {
	Config *rest.Config
	// Namespace holds the Leases. Name must differ from that of every other running replica.
	Namespace, Name string
	// LeaseDuration is how long a silent replica still counts, in whole seconds.
	LeaseDuration time.Duration
	// Proxies is [ads.Server.Select].
	Proxies func(wanted func(id string) bool) []ads.Proxy
	Log     *slog.Logger
}

// Reporter is one replica's part in reporting.
type Reporter struct {
	inbox   *inbox
	replica *replica
	writer  *writer
}

// New returns a Reporter that has not touched the cluster yet.
func New(o Options) (*Reporter, error) {
	api, err := connect(o.Config)
	if err != nil {
		return nil, err
	}
	in, trouble := &inbox{wake: newSignal()}, &trouble{log: o.Log, logged: map[string]time.Time{}}
	r := &replica{Options: o, api: api, trouble: trouble, inbox: in, wake: newSignal(), ackReporter: ackReporter{proxies: o.Proxies}}
	r.disconnected.log, r.disconnected.patience = o.Log, reconnectGrace+o.LeaseDuration
	r.leaseStore = &leaseStore{self: o.Name, peers: map[string]*peer{}, changed: func() { r.wake.raise(); in.wake.raise() }}
	return &Reporter{inbox: in, replica: r, writer: newWriter(r)}, nil
}

// Metrics counts and names the sidecars that have no stream.
func (r *Reporter) Metrics() prometheus.Collector { return &r.replica.disconnected }

// Join announces the replica. Call it before the replica starts to read the cluster.
// Routing does not depend on status, so a failure is only logged, and Run tries again.
func (r *Reporter) Join(ctx context.Context) { r.replica.publish(ctx, report{}) }

// Run reports until ctx ends, and then withdraws the replica.
func (r *Reporter) Run(ctx context.Context) error {
	var running sync.WaitGroup
	running.Go(func() { r.replica.watch(ctx) })
	running.Go(func() { r.writer.run(ctx) })
	r.replica.run(ctx)
	running.Wait()
	r.replica.leave(context.WithoutCancel(ctx))
	return nil
}

// Observe notes an update that has been published. It never blocks.
func (r *Reporter) Observe(u pipeline.Update) {
	first := r.inbox.model() == nil
	r.inbox.put(u)
	r.replica.ackReporter.dirty.raise()
	if first {
		r.replica.wake.raise()
	}
}

// Intercept is a gRPC interceptor that notes when proxies do anything, so that idle ones are not polled
// and the backlog yields to busy ones.
func (r *Reporter) Intercept(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
	defer r.replica.ackReporter.dirty.raise()
	return handle(server, noticed{stream, r.replica})
}

type noticed struct {
	grpc.ServerStream
	replica *replica
}

func (n noticed) RecvMsg(message any) error {
	defer n.replica.ackReporter.dirty.raise()
	defer n.replica.spoken.raise()
	return n.ServerStream.RecvMsg(message)
}

// inbox gathers updates for the writer.
type inbox struct {
	wake   signal
	newest atomic.Pointer[cache.Snapshot]

	mu      sync.Mutex
	pending news
}

// news is what has happened since the writer last looked.
type news struct {
	model   *mesh.Model
	changes [][]object.Change
	changed []mesh.Changed
	// routed says that some of it concerned proxies.
	routed bool
}

func (in *inbox) put(u pipeline.Update) {
	in.mu.Lock()
	defer in.mu.Unlock()
	last, p := in.newest.Swap(u.Snapshot), &in.pending
	p.model, p.changes, p.changed = u.Snapshot.Model, append(p.changes, u.Changes), append(p.changed, u.Changed)
	p.routed = p.routed || last == nil || last.HostLog != u.Snapshot.HostLog || last.EndpointLog != u.Snapshot.EndpointLog
	in.wake.raise()
}

func (in *inbox) take() (n news) {
	in.mu.Lock()
	defer in.mu.Unlock()
	n, in.pending = in.pending, news{}
	return n
}

// model returns the newest model, or nil before the first.
func (in *inbox) model() *mesh.Model {
	if s := in.newest.Load(); s != nil {
		return s.Model
	}
	return nil
}

// flag is raised by many goroutines, and lowered by the one that swaps it.
type flag struct{ atomic.Bool }

func (f *flag) raise() {
	// Every stream comes through here, and a load leaves the cache line shared.
	if !f.Load() {
		f.Store(true)
	}
}

// signal wakes one goroutine.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait returns when the signal is raised or the time is up. A nil signal only sleeps. It reports whether ctx lives.
func (s signal) wait(ctx context.Context, limit time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-s:
	case <-time.After(limit):
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, d time.Duration) bool { return signal(nil).wait(ctx, d) }
