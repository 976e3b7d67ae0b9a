package ads

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/routeset/xds/pkg/cache"
)

// freshness says whether the server's snapshots may replace what a client came with.
type freshness uint8

const (
	// undecided is the short wait for Options.Sync.
	undecided freshness = iota
	// maybeBehind lets the client be sent what it lacks, and nothing else.
	maybeBehind
	// current means that the server is at least as new as the client. It then stays so.
	current
)

const (
	// syncPatience is how long a client waits for Options.Sync before it is served without.
	syncPatience = 500 * time.Millisecond
	// syncTimeout bounds a call of Options.Sync, and syncPause follows each.
	syncTimeout = 10 * time.Second
	syncPause   = 100 * time.Millisecond
)

// syncer calls Options.Sync for all the streams that wait, so that thousands of reconnects cost a few calls.
type syncer struct {
	wanted chan struct{}
	// syncedAt is when the last call that succeeded began.
	syncedAt atomic.Int64
}

// freshness compares the server with the client. Until the result is current, the stream is woken when it may have changed.
func (s *stream) freshness(newest *cache.Snapshot) freshness {
	if s.confirmed || s.server.options.Sync == nil {
		return current
	}
	synced := instant(s.server.syncer.syncedAt.Load()) > s.arrived
	impatient := s.freshnessDue() == 0 || s.server.isStale()
	notBehind := s.heldRevision != 0 && s.heldRevision <= newest.Revision
	// Sync comes first, as one revision cannot show that every kind of object has come as far.
	s.confirmed = synced && s.server.Snapshot() == newest || impatient && notBehind
	s.watch(topic{kind: onSync}, !s.confirmed)
	if s.confirmed {
		return current
	}
	select {
	case s.server.syncer.wanted <- struct{}{}:
	default:
	}
	if impatient {
		return maybeBehind
	}
	return undecided
}

// freshnessDue is when the wait for Options.Sync ends, or 0 if it has.
func (s *stream) freshnessDue() instant { return future(s.arrived + instant(syncPatience)) }

func (s *Server) isStale() bool { return s.options.Stale != nil && s.options.Stale() }

// runSyncs calls Options.Sync whenever a stream waits for it, until ctx ends.
func (s *Server) runSyncs(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.syncer.wanted:
		}
		s.syncOnce(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(syncPause):
		}
	}
}

// syncOnce wakes the waiting streams after a failure too. Those that still wait ask again.
func (s *Server) syncOnce(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	began := clock()
	if err := s.options.Sync(ctx); err != nil {
		s.options.Log.Debug("clients that reconnected keep what they hold, as this server may be behind", "cause", err)
	} else {
		s.syncer.syncedAt.Store(int64(began))
	}
	s.hub.wake(topic{kind: onSync})
}
