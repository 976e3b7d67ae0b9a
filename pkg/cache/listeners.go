package cache

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// ListenerSet is all that a profile gets besides hosts.
type ListenerSet struct {
	Listeners, Secrets []*Resource
	// Table is the route table without its virtual hosts.
	Table *Resource
}

// listenerSets holds the ListenerSet of each profile, for as long as the mesh changes nothing in any.
type listenerSets = lru.Cache[translate.Profile, *ListenerSet]

// maxProfiles bounds the listenerSets that are kept, since each proxy chooses its own addresses.
const maxProfiles = 256

func newListenerSets() *listenerSets {
	f, _ := lru.New[translate.Profile, *ListenerSet](maxProfiles) // It fails only for a size below 1.
	return f
}

// ListenerSet returns the listeners and secrets of a profile.
func (s *Snapshot) ListenerSet(p translate.Profile) *ListenerSet {
	f, found := s.listenerSets.Get(p)
	if !found {
		f = &ListenerSet{Table: Encode(translate.Table(p))}
		for _, l := range translate.Listeners(p, s.Model) {
			f.Listeners = append(f.Listeners, encode(l.GetName(), l, s.Revision))
		}
		for _, secret := range translate.Secrets(p, s.Model) {
			f.Secrets = append(f.Secrets, encode(secret.GetName(), secret, s.Revision))
		}
		s.listenerSets.Add(p, f)
	}
	return f
}

// ListenerGeneration is equal for two snapshots only if every profile's ListenerSet is.
type ListenerGeneration struct{ listenerSets *listenerSets }

// Frames identifies the snapshot's listenerSets.
func (s *Snapshot) ListenerGeneration() ListenerGeneration { return ListenerGeneration{s.listenerSets} }

// captureChanged follows the changed hosts' parts in the capture listener, and reports whether their sum may differ.
// An HTTP service in the service range, on a port that some other uses, changes nothing.
func (c *Cache) captureChanged(before, after *mesh.Model, hosts []mesh.ID) (changed bool) {
	var opaque []uint16
	was := map[uint16]bool{}
	count := func(ports []uint16, n int) {
		for _, port := range ports {
			if _, seen := was[port]; !seen {
				was[port] = c.httpPorts[port] > 0
			}
			c.httpPorts[port] += n
		}
	}
	for _, id := range hosts {
		var old mesh.Capture
		if before != nil {
			old = after.Options.CaptureOf(before.Host(id))
			changed = changed || !slices.Equal(before.Host(id).Captured(), after.Host(id).Captured())
		}
		now := after.Options.CaptureOf(after.Host(id))
		count(old.Ports, -1)
		count(now.Ports, 1)
		changed = changed || !slices.Equal(old.HTTP, now.HTTP)
		if !slices.Equal(old.Opaque, now.Opaque) {
			for _, a := range slices.Concat(old.Opaque, now.Opaque) {
				opaque = append(opaque, a.Port())
			}
		}
	}
	for port, used := range was {
		changed = changed || used != (c.httpPorts[port] > 0)
	}
	return changed || slices.ContainsFunc(opaque, func(port uint16) bool { return c.httpPorts[port] > 0 })
}
