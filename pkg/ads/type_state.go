package ads

import (
	"time"

	"github.com/routeset/xds/pkg/cache"
)

// typeState is the exchange about one kind of resource on one stream.
type typeState struct {
	subscribed bool
	// sent and answered are nonces, which grow.
	sent, answered uint64
	// waitingSince is when the client last made progress on what is outstanding.
	waitingSince instant
	// offered is the version of the last response, and accepted that of the last one acknowledged.
	offered, accepted string
	// rejection is the client's message, if its last answer was a NACK.
	rejection string
	// changed is when the oldest change that is outstanding was first seen.
	changed time.Time
}

func (l *typeState) busy() bool { return l.answered < l.sent }

// carries notes that the next response holds a change from the given time.
func (l *typeState) carries(since time.Time) {
	if !since.IsZero() && (l.changed.IsZero() || since.Before(l.changed)) {
		l.changed = since
	}
}

// send queues a response, to go out once the stream's lock is released.
func (s *stream) send(r *response) {
	l := &s.types[r.kind]
	if !l.busy() {
		l.waitingSince = clock()
	}
	s.nonce++
	l.sent, l.offered = s.nonce, cache.Version(r.hash)
	version := l.offered
	if !s.proxy.Delta {
		version = sotwVersion(r, s.revision())
	}
	r.seal(l.sent, version)
	s.out = append(s.out, r)
}

// revision is how new the client's state may be after a response.
func (s *stream) revision() cache.Revision {
	if s.confirmed {
		return s.server.Snapshot().Revision
	}
	return max(s.server.Snapshot().Revision, s.heldRevision)
}

// sendUnlessHeld sends a complete SotW response unless the client has it from an earlier stream, and reports whether it did.
func (s *stream) sendUnlessHeld(r *response) bool {
	l := &s.types[r.kind]
	if l.sent == 0 && l.accepted == cache.Version(r.hash) {
		return false
	}
	s.send(r)
	return true
}

// answer takes in a request's ACK or NACK, and reports whether it settles the last response of its type.
func (s *stream) answer(r *request) bool {
	l := &s.types[r.kind]
	if r.nonce <= l.answered || r.nonce > l.sent {
		return false
	}
	l.answered, l.waitingSince, l.rejection = r.nonce, clock(), r.rejection
	if r.rejection != "" {
		s.server.metrics.rejections[r.kind].Inc()
		s.server.options.Log.Warn("a client rejected an update", "node", s.metadata.ID, "type", r.kind.String(), "message", r.rejection)
	}
	if l.busy() {
		return false
	}
	if r.rejection == "" {
		l.accepted = l.offered
		if !l.changed.IsZero() {
			s.server.metrics.convergence.Observe(time.Since(l.changed).Seconds())
		}
	}
	l.changed = time.Time{}
	return true
}
