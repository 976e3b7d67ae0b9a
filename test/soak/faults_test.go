package soak

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

// fault befalls one replica, or both. It edits the mesh while it lasts, and mends what it broke.
type fault struct {
	name string
	run  func(s *soak, victim, other *replica)
}

var faults = []fault{
	{"kill", func(s *soak, victim, _ *replica) {
		victim.Kill()
		s.editFor(s.between(0, 3*time.Second))
		victim.Start(s.t)
	}},
	{"kill both", func(s *soak, victim, other *replica) {
		s.spareLinks()
		victim.Kill()
		other.Kill()
		s.editFor(s.between(0, 2*time.Second))
		victim.Start(s.t)
		other.Start(s.t)
	}},
	{"restart", func(s *soak, victim, _ *replica) {
		require.NoError(s.t, victim.Terminate())
		victim.Start(s.t)
	}},
	{"freeze", func(s *soak, victim, _ *replica) {
		s.spareLinks()
		defer victim.Freeze(s.t)()
		s.editFor(s.between(time.Second, 12*time.Second))
	}},
	{"API cut", func(s *soak, victim, _ *replica) {
		victim.api.Cut()
		defer victim.api.Restore()
		s.editFor(s.between(0, 10*time.Second))
	}},
	{"API black hole", func(s *soak, victim, _ *replica) {
		victim.api.BlackHole()
		defer victim.api.Restore()
		s.editFor(s.between(time.Second, 14*time.Second))
	}},
	{"API cut for both", func(s *soak, victim, other *replica) {
		for _, r := range []*replica{victim, other} {
			r.api.Cut()
			defer r.api.Restore()
			s.editFor(s.between(time.Second, 5*time.Second))
		}
	}},
	{"only a stale replica", func(s *soak, victim, other *replica) {
		s.spareLinks()
		pick(s.random, []func(){victim.api.Cut, victim.api.BlackHole})()
		defer victim.api.Restore()
		s.editFor(s.between(2*time.Second, 7*time.Second))
		s.journal.notef("step", "replica %s is killed", other.name)
		other.Kill()
		s.editFor(s.between(2*time.Second, 5*time.Second))
		other.Start(s.t)
	}},
	{"API server restart", func(s *soak, _, _ *replica) {
		s.kube.Stop()
		s.kube.Start(s.t)
	}},
}

func (s *soak) shuffledFaults() (deck []fault) {
	for _, i := range s.random.Perm(len(faults)) {
		deck = append(deck, faults[i])
	}
	return deck
}

// inflict runs a fault, and waits until the control plane has recovered.
func (s *soak) inflict(f fault) {
	order := s.random.Perm(len(s.plane.replicas))
	victim, other := s.plane.replicas[order[0]], s.plane.replicas[order[1]]
	s.journal.notef(f.name, "begins, with replica %s", victim.name)
	f.run(s, victim, other)
	s.journal.notef("step", "%s is over", f.name)
	s.editFor(s.between(time.Second, 2*time.Second))
	s.restoreLinks()
	testbed.Eventually(s.t, func() error { return s.plane.recovered(s.t) })
	s.linksSpared = false
}

// spareLinks is for a fault that by itself takes much of the 15 s for which a first request waits for its host.
func (s *soak) spareLinks() {
	s.linksSpared = true
	s.restoreLinks()
	s.editFor(time.Second)
}

// disturbLinks now and then breaks a proxy's link to the Service, for a few seconds at most.
func (s *soak) disturbLinks() {
	// The draws come first, so that their number does not depend on timing.
	c, roll, lasts := pick(s.random, s.clients), s.random.IntN(20), s.between(0, 3*time.Second)
	switch {
	case s.linksSpared || roll > 1 || time.Since(c.mendedAt) < linkRest:
		return
	case roll == 0:
		s.journal.notef("link cut", "%s for %v", c.mode, lasts)
		c.link.Cut()
	default:
		lasts *= 2
		s.journal.notef("link black hole", "%s for %v", c.mode, lasts)
		c.link.BlackHole()
	}
	c.mendedAt = time.Now().Add(lasts)
	time.AfterFunc(lasts, c.link.Restore)
}

// linkRest is the least time between two breaks of a link: more than Envoy's longest wait before it reconnects.
const linkRest = 5 * time.Second

func (s *soak) restoreLinks() {
	for _, c := range s.clients {
		c.link.Restore()
	}
}
