package ads

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/translate"
)

// session is what one kind of client is sent, and when. Its methods run under the stream's lock.
type session interface {
	// request takes in a request. First says that it is the first of its kind, and settled that it answers the last response.
	request(r *request, first, settled bool) error
	// step sends all that can be sent now, and says when it next has something to do unprompted, or 0.
	step(newest *cache.Snapshot) instant
	// describe fills in what the client holds and lacks.
	describe(newest *cache.Snapshot, p *Proxy)
	// dumper returns a function that lists the client's resources, and needs no lock.
	dumper(newest *cache.Snapshot) func() *cache.Dump
	// close stops watching.
	close()
}

// stream is one client. Only its own goroutine changes it.
type stream struct {
	server    *Server
	delta     bool
	claims    node.Claims
	proxy     translate.Proxy
	address   string
	connected time.Time

	cancel context.CancelCauseFunc
	wake   chan struct{}
	// For Server.Run: when to wake the stream, and since when it has been waiting for its client, or 0.
	due, waitingSince atomic.Int64

	// mu lets others read the fields below. It is never held while sending.
	mu      sync.Mutex
	lanes   [kinds]lane
	nonce   uint64
	session session
	out     []*response
}

// idleWake bounds how long an idle stream keeps an old snapshot alive.
const idleWake = 30 * time.Second

func (s *stream) notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *stream) watch(t topic, on bool) { s.server.hub.watch(s, t, on) }

var errStale = status.Error(codes.Unavailable, "the client's identity has changed")

func (s *Server) newStream(delta bool, cancel context.CancelCauseFunc) *stream {
	return &stream{server: s, delta: delta, cancel: cancel, wake: make(chan struct{}, 1), connected: time.Now()}
}

func (s *Server) serve(conn grpc.ServerStream, delta bool) error {
	ctx := conn.Context()
	st := s.newStream(delta, ctx.Value(cancelKey{}).(context.CancelCauseFunc))
	if p, ok := peer.FromContext(ctx); ok {
		st.address = p.Addr.String()
	}
	st.waitingSince.Store(int64(clock()))
	s.hub.join(st)
	defer s.hub.leave(st)
	if s.Draining() {
		return errDraining
	}
	err := st.run(ctx, conn)
	if errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || status.Code(err) == codes.Canceled {
		return nil
	}
	if status.Code(err) != codes.Unavailable {
		s.options.Log.Warn("closing a stream", "node", st.claims.ID, "address", st.address, "cause", err)
	}
	return err
}

func (s *stream) run(ctx context.Context, conn grpc.ServerStream) error {
	requests := make(chan *request)
	go s.read(ctx, conn, requests)
	var r *request
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case r = <-requests:
	}
	stale, err := s.open(ctx, r)
	if err != nil {
		return err
	}
	defer s.session.close()
	open := s.server.metrics.streams.WithLabelValues(protocolName(s.delta))
	open.Inc()
	defer open.Dec()
	if e, ok := s.session.(*envoy); ok && !s.proxy.OnDemand && s.server.Snapshot().HostCount() > WholeMeshLimit {
		loaded, err := s.server.loading.enter(ctx)
		if err != nil {
			return err
		}
		defer loaded()
		e.loaded = loaded
	}

	for {
		if err := s.turn(r); err != nil {
			return err
		}
		if err := s.flush(conn); err != nil {
			return errors.Join(context.Cause(ctx), err)
		}
		r = nil
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-stale:
			return errStale
		case r = <-requests:
		case <-s.wake:
		}
	}
}

func (s *stream) read(ctx context.Context, conn grpc.ServerStream, requests chan<- *request) {
	for {
		r, err := receive(conn, s.delta)
		if err != nil {
			s.cancel(err)
			return
		}
		select {
		case requests <- r:
		case <-ctx.Done():
			return
		}
	}
}

// open learns who the client is from its first request.
func (s *stream) open(ctx context.Context, first *request) (stale <-chan struct{}, err error) {
	claims, err := node.Read(first.node)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	s.waitingSince.Store(0)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-s.server.ready:
	}
	identity, err := s.server.options.Identify(ctx, claims)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.claims = claims
	if err != nil {
		return nil, err
	}
	if claims.Role == node.Gateway && !identity.Gateway {
		return nil, status.Errorf(codes.PermissionDenied, "%s may not act as a gateway", identity.Caller)
	}
	s.proxy = translate.Proxy{Caller: identity.Caller, Profile: translate.ProfileOf(claims, s.delta, identity.Secrets)}
	switch {
	case claims.Role != node.GRPC:
		s.session = newEnvoy(s)
	case s.delta:
		return nil, status.Error(codes.InvalidArgument, "gRPC clients are served state of the world only")
	default:
		s.session = newGRPCClient(s)
	}
	return identity.Stale, nil
}

// turn takes in a request, if there is one, and queues what follows from it and from the newest snapshot.
func (s *stream) turn(r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r != nil && r.kind < kinds {
		l := &s.lanes[r.kind]
		first := !l.subscribed
		if first {
			l.subscribed, l.accepted = true, r.version
		}
		if err := s.session.request(r, first, !first && s.answer(r)); err != nil {
			return err
		}
	}
	newest := s.server.Snapshot()
	due := s.session.step(newest)
	// The step may have begun to watch something just after it changed.
	if s.server.Snapshot() != newest {
		s.notify()
	}
	if idle := clock() + instant(idleWake/2+rand.N(idleWake/2)); due == 0 || idle < due { //nolint:gosec // Jitter.
		due = idle
	}
	s.due.Store(int64(due))

	var waiting instant
	for i := range s.lanes {
		if l := &s.lanes[i]; l.busy() && (waiting == 0 || l.waitingSince < waiting) {
			waiting = l.waitingSince
		}
	}
	s.waitingSince.Store(int64(waiting))
	return nil
}

func (s *stream) flush(conn grpc.ServerStream) error {
	for _, r := range s.out {
		s.server.metrics.pushes[r.kind].Inc()
		s.server.metrics.bytes[r.kind].Add(float64(r.buffers.Len()))
		if err := conn.SendMsg(r); err != nil {
			return err
		}
	}
	clear(s.out)
	s.out = s.out[:0]
	return nil
}
