package replicas

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/routeset/xds/internal/server/acks"
)

// cutOffFactor lengthens the Lease of a replica that had proxies and still has a Pod.
// It may have lost only the API server, and be serving old routes.
const cutOffFactor = 20

// leaseStore is a reflector's store of the Leases. It is safe for concurrent use.
//
// It trusts no clock but its own, and that only while the replica's own renewals come back
// through the watch: silence from the others means nothing while this one is cut off itself.
type leaseStore struct {
	self    string
	changed func()

	mu     sync.Mutex
	peers  map[string]*peer
	leader *coordinationv1.Lease
	// echo is when the replica last saw its own Lease change.
	echo time.Time
}

// peer is a replica as its Lease last showed it.
type peer struct {
	name     string
	lease    metav1.ObjectMeta
	duration time.Duration
	report   report
	// seen is when the Lease last changed, and left when it was deleted.
	seen, left time.Time
}

func holder(l *coordinationv1.Lease) string { return ptr.Deref(l.Spec.HolderIdentity, "") }

func duration(l *coordinationv1.Lease) time.Duration {
	return time.Duration(ptr.Deref(l.Spec.LeaseDurationSeconds, 0)) * time.Second
}

func (s *leaseStore) edit(change func(now time.Time)) error {
	defer s.changed()
	s.mu.Lock()
	defer s.mu.Unlock()
	change(time.Now())
	return nil
}

func (s *leaseStore) Add(item any) error { return s.Update(item) }

func (s *leaseStore) Update(item any) error {
	return s.edit(func(now time.Time) { s.set(item.(*coordinationv1.Lease), now) })
}

func (s *leaseStore) Delete(item any) error {
	return s.edit(func(now time.Time) { s.drop(item.(*coordinationv1.Lease).Name, now) })
}

func (s *leaseStore) Resync() error { return nil }

func (s *leaseStore) Replace(items []any, _ string) error {
	return s.edit(func(now time.Time) {
		s.leader = nil
		listed := map[string]bool{}
		for _, item := range items {
			l := item.(*coordinationv1.Lease)
			listed[l.Name] = true
			s.set(l, now)
		}
		for _, p := range s.peers {
			if !listed[p.lease.Name] {
				s.drop(p.lease.Name, now)
			}
		}
	})
}

func (s *leaseStore) set(l *coordinationv1.Lease, now time.Time) {
	if l.Name == leaderLease {
		s.leader = l
		return
	}
	name, isReplica := strings.CutPrefix(l.Name, replicaLease)
	if old := s.peers[name]; !isReplica || old != nil && old.lease.ResourceVersion == l.ResourceVersion {
		return
	}
	p := &peer{
		name: name, duration: duration(l), seen: now,
		lease: metav1.ObjectMeta{Namespace: l.Namespace, Name: l.Name, UID: l.UID, ResourceVersion: l.ResourceVersion},
	}
	// A replica whose report cannot be read has answered nothing.
	if json.Unmarshal([]byte(l.Annotations[reportKey]), &p.report) != nil {
		p.report = report{}
	}
	if name == s.self {
		if !s.inTouch(now) {
			for _, other := range s.peers {
				other.seen = now
			}
		}
		s.echo = now
	}
	s.peers[name] = p
}

func (s *leaseStore) drop(lease string, now time.Time) {
	if lease == leaderLease {
		s.leader = nil
	} else if p := s.peers[strings.TrimPrefix(lease, replicaLease)]; p != nil && p.left.IsZero() {
		p.left = now
	}
}

// inTouch reports whether the replica's last renewal came back recently enough that no other would replace it.
func (s *leaseStore) inTouch(now time.Time) bool {
	self := s.peers[s.self]
	return self != nil && self.left.IsZero() && now.Sub(s.echo) < self.duration*3/4
}

// view is the Leases at one moment.
type view struct {
	leading bool
	// vacant says that the replica should try to lead. leader is the Lease to take, or nil.
	vacant bool
	leader *coordinationv1.Lease
	// questions are the leader's.
	questions []acks.Question
	// live are the replicas that must answer, by name. The Leases of the dead can go.
	live, dead []peer
}

// view judges the replicas. hasPod says whether the Pod of one still exists.
func (s *leaseStore) view(now time.Time, hasPod func(name string) bool) view {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := view{leader: s.leader, vacant: s.inTouch(now)}
	for _, name := range slices.Sorted(maps.Keys(s.peers)) {
		p := s.peers[name]
		silence, gone := s.echo.Sub(p.seen), !p.left.IsZero()
		if s.leader != nil && holder(s.leader) == name && !gone && silence <= p.duration {
			v.vacant, v.leading, v.questions = false, name == s.self && s.inTouch(now), p.report.Questions
		}
		expired := silence > p.duration && (!p.report.Serving || silence > cutOffFactor*p.duration || !hasPod(name))
		switch {
		case gone && (expired || !p.report.Serving || now.Sub(p.left) > acks.ReconnectGrace):
			delete(s.peers, name)
		case expired:
			v.dead = append(v.dead, *p)
		default:
			v.live = append(v.live, *p)
		}
	}
	return v
}
