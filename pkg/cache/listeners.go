package cache

import (
	"net/netip"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routeset/xds/internal/parallel"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// Fixed is the resources that depend only on a proxy's profile.
type Fixed struct {
	// Table is the route table without its virtual hosts.
	Table *Resource
	// Clusters are those that the listeners and the placeholder name.
	Clusters []*Resource
	// listeners are those of a sidecar, but for its capture listener.
	listeners func() []*Resource
}

// ListenerSet is a proxy's listeners, and the secrets that they name.
type ListenerSet struct{ Listeners, Secrets []*Resource }

// maxProfiles bounds what is kept for profiles, since each proxy chooses its own addresses.
const maxProfiles = 256

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	c, _ := lru.New[K, V](size) // It fails only for a size below 1.
	return c
}

// cached returns the value of a key, which it builds if that is missing.
func cached[K comparable, V any](c *lru.Cache[K, V], key K, build func() V) V {
	value, found := c.Get(key)
	if !found {
		value = parallel.Aside(build)
		c.Add(key, value)
	}
	return value
}

func encodeAll[M translate.Named](messages []M, revision Revision) []*Resource {
	var all []*Resource
	for _, m := range messages {
		all = append(all, encode(m.GetName(), m, revision))
	}
	return all
}

// Fixed returns the resources of a profile that never change.
func (s *Snapshot) Fixed(p translate.Profile) *Fixed {
	return cached(s.fixed, p, func() *Fixed {
		return &Fixed{
			Table:    Encode(translate.Table(p)),
			Clusters: encodeAll(translate.Clusters(p), 0),
			listeners: sync.OnceValue(func() []*Resource {
				all := encodeAll(translate.Listeners(p, &mesh.Model{}), 0)
				return slices.Clip(slices.DeleteFunc(all, func(l *Resource) bool { return l.Name == translate.CaptureListenerName }))
			}),
		}
	})
}

// ListenerSet returns the listeners of a proxy that holds every host, or captures nothing.
func (s *Snapshot) ListenerSet(p translate.Profile) *ListenerSet {
	return cached(s.listenerSets, p, func() *ListenerSet {
		return &ListenerSet{
			Listeners: encodeAll(translate.Listeners(p, s.Model), s.Revision),
			Secrets:   encodeAll(translate.Secrets(p, s.Model), s.Revision),
		}
	})
}

// ListenerGeneration lasts until the certificates change, or which addresses may be HTTP. That concerns every proxy.
type ListenerGeneration struct {
	once    sync.Once
	capture mesh.Capture
	// partial is shared by the proxies that hold the same addresses, as those of one workload mostly do.
	partial *lru.Cache[partialKey, *ListenerSet]
}

type partialKey struct {
	profile translate.Profile
	held    string
}

func newListenerGeneration() *ListenerGeneration {
	return &ListenerGeneration{partial: newLRU[partialKey, *ListenerSet](maxProfiles)}
}

// ListenerGeneration returns the snapshot's generation, which may be compared with that of another.
func (s *Snapshot) ListenerGeneration() *ListenerGeneration { return s.listenerGeneration }

// PartialListenerSet returns the listeners of a capturing proxy that holds only the hosts with the given captured addresses.
func (s *Snapshot) PartialListenerSet(p translate.Profile, held []netip.AddrPort) *ListenerSet {
	var key []byte
	for _, address := range held {
		key = append(address.AppendTo(key), ' ')
	}
	g := s.listenerGeneration
	return cached(g.partial, partialKey{p, string(key)}, func() *ListenerSet {
		g.once.Do(func() { g.capture = s.Model.Capture() })
		l := translate.CaptureListener(p, g.capture, held)
		return &ListenerSet{Listeners: append(s.Fixed(p).listeners(), encode(l.GetName(), l, s.Revision))}
	})
}

// renewListeners drops the listeners that the change from one model to the next outdates.
func (c *Cache) renewListeners(s *Snapshot, next *mesh.Model, changed mesh.Changed) {
	everyProxy := c.captureChanged(s.Model, next, changed.Hosts) || len(changed.Gateways) > 0 || s.Model == nil
	if everyProxy {
		s.listenerGeneration = newListenerGeneration()
	}
	addressesDiffer := func(id mesh.ID) bool { return !slices.Equal(s.Model.Host(id).Captured(), next.Host(id).Captured()) }
	if everyProxy || slices.ContainsFunc(changed.Hosts, addressesDiffer) {
		s.listenerSets = newLRU[translate.Profile, *ListenerSet](maxProfiles)
	}
}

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
