package status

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
)

const (
	// reconnectGrace is how long a proxy that lost its stream may take to show up at another replica.
	reconnectGrace = 5 * time.Second
	// cutOffFactor lengthens the Lease of a replica that had proxies and still has a Pod.
	// It may have lost only the API server, and be serving old routes.
	cutOffFactor = 20
)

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

func (b *leaseStore) edit(change func(now time.Time)) error {
	defer b.changed()
	b.mu.Lock()
	defer b.mu.Unlock()
	change(time.Now())
	return nil
}

func (b *leaseStore) Add(item any) error { return b.Update(item) }

func (b *leaseStore) Update(item any) error {
	return b.edit(func(now time.Time) { b.set(item.(*coordinationv1.Lease), now) })
}

func (b *leaseStore) Delete(item any) error {
	return b.edit(func(now time.Time) { b.drop(item.(*coordinationv1.Lease).Name, now) })
}

func (b *leaseStore) Resync() error { return nil }

func (b *leaseStore) Replace(items []any, _ string) error {
	return b.edit(func(now time.Time) {
		b.leader = nil
		listed := map[string]bool{}
		for _, item := range items {
			l := item.(*coordinationv1.Lease)
			listed[l.Name] = true
			b.set(l, now)
		}
		for _, p := range b.peers {
			if !listed[p.lease.Name] {
				b.drop(p.lease.Name, now)
			}
		}
	})
}

func (b *leaseStore) set(l *coordinationv1.Lease, now time.Time) {
	if l.Name == leaderLease {
		b.leader = l
		return
	}
	name, isReplica := strings.CutPrefix(l.Name, replicaLease)
	if old := b.peers[name]; !isReplica || old != nil && old.lease.ResourceVersion == l.ResourceVersion {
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
	if name == b.self {
		if !b.inTouch(now) {
			for _, other := range b.peers {
				other.seen = now
			}
		}
		b.echo = now
	}
	b.peers[name] = p
}

func (b *leaseStore) drop(lease string, now time.Time) {
	if lease == leaderLease {
		b.leader = nil
	} else if p := b.peers[strings.TrimPrefix(lease, replicaLease)]; p != nil && p.left.IsZero() {
		p.left = now
	}
}

// inTouch reports whether the replica's last renewal came back recently enough that no other would replace it.
func (b *leaseStore) inTouch(now time.Time) bool {
	self := b.peers[b.self]
	return self != nil && self.left.IsZero() && now.Sub(b.echo) < self.duration*3/4
}

// view is the Leases at one moment.
type view struct {
	leading bool
	// vacant says that the replica should try to lead. leader is the Lease to take, or nil.
	vacant bool
	leader *coordinationv1.Lease
	// questions are the leader's.
	questions []question
	// live are the replicas that must answer, by name. The Leases of the dead can go.
	live, dead []peer
}

// view judges the replicas. hasPod says whether the Pod of one still exists.
func (b *leaseStore) view(now time.Time, hasPod func(name string) bool) view {
	b.mu.Lock()
	defer b.mu.Unlock()
	v := view{leader: b.leader, vacant: b.inTouch(now)}
	for _, name := range slices.Sorted(maps.Keys(b.peers)) {
		p := b.peers[name]
		silence, gone := b.echo.Sub(p.seen), !p.left.IsZero()
		if b.leader != nil && holder(b.leader) == name && !gone && silence <= p.duration {
			v.vacant, v.leading, v.questions = false, name == b.self && b.inTouch(now), p.report.Questions
		}
		expired := silence > p.duration && (!p.report.Serving || silence > cutOffFactor*p.duration || !hasPod(name))
		switch {
		case gone && (expired || !p.report.Serving || now.Sub(p.left) > reconnectGrace):
			delete(b.peers, name)
		case expired:
			v.dead = append(v.dead, *p)
		default:
			v.live = append(v.live, *p)
		}
	}
	return v
}
