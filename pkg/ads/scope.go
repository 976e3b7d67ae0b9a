package ads

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

// Bounds on what a stream remembers of the names that were asked for.
const (
	maxAbsent    = 256
	maxAddresses = 1024
)

// scope is the hosts that a proxy holds: all of them, or those that it was given or asked for.
type scope struct {
	stream *stream
	whole  bool
	// names also has hosts that are absent. Envoy asks only once, so one that appears must be sent unasked.
	names map[mesh.ID]present
	// addresses were asked for, and bring in whichever host has them.
	addresses map[netip.Addr]struct{}
	absent    int
	// overflowed says that some names were forgotten, so every new name is taken to be one of them.
	overflowed bool
}

type present bool

func (sc *scope) has(id mesh.ID) bool {
	_, named := sc.names[id]
	return sc.whole || named
}

// remember adds a name, or notes whether its host is there now.
func (sc *scope) remember(id mesh.ID, there present) {
	was, known := sc.names[id]
	if known && was == there {
		return
	}
	if known && !bool(was) {
		sc.absent--
	}
	if !there && sc.absent >= maxAbsent {
		if known {
			delete(sc.names, id)
			sc.stream.watch(topic{kind: onHost, id: id}, false)
		}
		sc.overflow()
		return
	}
	if !there {
		sc.absent++
	}
	if sc.names == nil {
		sc.names = map[mesh.ID]present{}
	}
	if sc.names[id] = there; !known {
		sc.stream.watch(topic{kind: onHost, id: id}, true)
	}
}

func (sc *scope) rememberAddress(address netip.Addr) {
	if _, known := sc.addresses[address]; known {
		return
	}
	if len(sc.addresses) >= maxAddresses {
		sc.overflow()
		return
	}
	if sc.addresses == nil {
		sc.addresses = map[netip.Addr]struct{}{}
	}
	sc.addresses[address] = struct{}{}
	sc.stream.watch(topic{kind: onAddress, address: address}, true)
}

func (sc *scope) overflow() {
	if !sc.overflowed {
		sc.overflowed = true
		sc.stream.watch(topic{kind: onNewName}, true)
	}
}

// setWhole widens the scope to every host, or narrows it to those of a snapshot.
func (sc *scope) setWhole(whole bool, held *cache.Snapshot) {
	if sc.whole && !whole {
		for h := range held.Hosts() {
			sc.remember(h.Model.ID, true)
		}
	}
	sc.whole = whole
	sc.stream.watch(topic{kind: onAnything}, whole)
}

// hosts yields the hosts of a snapshot that are in scope, in order.
func (sc *scope) hosts(s *cache.Snapshot) iter.Seq[*cache.Host] {
	if sc.whole {
		return s.Hosts()
	}
	hosts := make([]*cache.Host, 0, len(sc.names))
	for id := range sc.names {
		if h := s.Host(id); h != nil {
			hosts = append(hosts, h)
		}
	}
	slices.SortFunc(hosts, func(a, b *cache.Host) int { return a.Model.Compare(b.Model.ID) })
	return slices.Values(hosts)
}

// view is the hosts in scope as the proxy sees them.
func (sc *scope) view(s *cache.Snapshot) *cache.Whole {
	if sc.whole {
		return s.Whole(&sc.stream.proxy)
	}
	return cache.Gather(sc.hosts(s), &sc.stream.proxy)
}

// changed lists, maybe more than once, the hosts that differ between two snapshots and
// are in scope or now belong there. It looks at the changes or at the scope, whichever is smaller.
func (sc *scope) changed(from, to *cache.Snapshot) []mesh.ID {
	var ids []mesh.ID
	if sc.whole || sc.overflowed || to.HostLog.Count(from.HostLog) <= len(sc.names)+len(sc.addresses) {
		for id := range to.HostLog.Since(from.HostLog) {
			if sc.has(id) || sc.attracts(from.Host(id), to.Host(id)) {
				ids = append(ids, id)
			}
		}
		return ids
	}
	for id := range sc.names {
		if from.Host(id) != to.Host(id) {
			ids = append(ids, id)
		}
	}
	for address := range sc.addresses {
		if id, owned := to.Model.Owner(address); owned && !sc.has(id) && to.Host(id) != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// attracts reports whether a change gives a host a name that the proxy has asked for.
func (sc *scope) attracts(before, after *cache.Host) bool {
	return gainsName(before, after) && (sc.overflowed || slices.ContainsFunc(after.Model.Addresses, func(a netip.Addr) bool {
		_, asked := sc.addresses[a]
		return asked
	}))
}

// namesCluster reports whether a host in scope names a cluster.
func (sc *scope) namesCluster(s *cache.Snapshot, cluster string) bool {
	names := func(id mesh.ID) bool { return s.Host(id).For(&sc.stream.proxy).Names(cluster) }
	seen := 0
	for id := range s.Users(cluster) {
		if sc.has(id) && names(id) {
			return true
		}
		// For a cluster that many hosts name, a small scope is the shorter list.
		if seen++; !sc.whole && seen > len(sc.names) {
			for id := range sc.names {
				if names(id) {
					return true
				}
			}
			return false
		}
	}
	return false
}

func (sc *scope) close() {
	for id := range sc.names {
		sc.stream.watch(topic{kind: onHost, id: id}, false)
	}
	for address := range sc.addresses {
		sc.stream.watch(topic{kind: onAddress, address: address}, false)
	}
	sc.stream.watch(topic{kind: onAnything}, false)
	sc.stream.watch(topic{kind: onNewName}, false)
}
