package ads

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

type topicKind uint8

const (
	// onAnything is for the streams that hold every host.
	onAnything topicKind = iota
	onHost
	onAddress
	onEndpoints
	// onNewName is for the streams that asked for more unknown names than are remembered.
	onNewName
)

// topic is something that a stream waits for.
type topic struct {
	kind    topicKind
	id      mesh.ID
	address netip.Addr
}

// hub knows which streams a change concerns. A wake is only a hint: what a
// stream sends follows from the snapshots, so one that starts to watch a topic
// must look at the newest snapshot again afterwards.
type hub struct {
	mu  sync.Mutex
	all map[*stream]struct{}
	// watchers lists the streams of each topic in the order of their serial numbers.
	watchers map[topic][]*stream
}

func newHub() *hub {
	return &hub{all: map[*stream]struct{}{}, watchers: map[topic][]*stream{}}
}

func (h *hub) join(s *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.all[s] = struct{}{}
}

func (h *hub) leave(s *stream) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.all, s)
}

func (h *hub) streams() []*stream {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Keys(h.all))
}

// watch starts or stops waking a stream for a topic.
func (h *hub) watch(s *stream, t topic, on bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	watchers := h.watchers[t]
	switch at, found := slices.BinarySearchFunc(watchers, s, func(a, b *stream) int { return cmp.Compare(a.serial, b.serial) }); {
	case on == found:
	case on:
		h.watchers[t] = slices.Insert(watchers, at, s)
	case len(watchers) == 1:
		delete(h.watchers, t)
	default:
		h.watchers[t] = slices.Delete(watchers, at, at+1)
	}
}

func (h *hub) notify(last, next *cache.Snapshot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	wake := func(t topic) {
		for _, s := range h.watchers[t] {
			s.notify()
		}
	}
	if (last.HostCount() <= WholeMeshLimit) != (next.HostCount() <= WholeMeshLimit) || next.Frames() != last.Frames() {
		for s := range h.all {
			s.notify()
		}
		return
	}
	named := false
	for id := range next.HostLog.Since(last.HostLog) {
		wake(topic{kind: onHost, id: id})
		if host := next.Host(id); gainsName(last.Host(id), host) {
			named = true
			for _, address := range host.Model.Addresses {
				wake(topic{kind: onAddress, address: address})
			}
		}
	}
	for id := range next.EndpointLog.Since(last.EndpointLog) {
		wake(topic{kind: onEndpoints, id: id})
	}
	if named {
		wake(topic{kind: onNewName})
	}
	if next.HostLog != last.HostLog || next.EndpointLog != last.EndpointLog {
		wake(topic{kind: onAnything})
	}
}

// gainsName reports whether a host may now answer to a name that it did not before.
func gainsName(before, after *cache.Host) bool {
	return after != nil && (before == nil || !slices.Equal(before.Model.Addresses, after.Model.Addresses) ||
		!slices.EqualFunc(before.Model.Ports, after.Model.Ports, func(a, b mesh.HostPort) bool { return a.Number == b.Number }))
}
