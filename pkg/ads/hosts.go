package ads

import (
	"slices"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

// hostState is how a proxy's hosts differ from those of base.
type hostState struct {
	// todo waits to be sent, and inFlight to be answered.
	todo, inFlight []move
	// rejection is the proxy's message if it has rejected inFlight.
	rejection string
	// stuck has the hosts that the proxy rejected. They stay as they were until they change again.
	stuck map[mesh.ID]stuckHost
	// batch bounds the hosts in one response while a rejected one is being singled out. 0 means no bound.
	batch int
	// opened says that the first response is out, which Envoy waits for.
	opened bool
	demand
}

type stuckHost struct {
	held      *cache.Bundle
	rejection string
}

// hostsDue reports whether the round has hosts left to send.
func (e *envoy) hostsDue() bool {
	return e.base != nil && e.types[e.table].subscribed && e.claimed == nil && (!e.opened || len(e.todo) > 0 || len(e.absent) > 0)
}

// owe adds moves to the round, each starting from what the proxy really holds.
func (e *envoy) owe(moves []move) {
	if len(e.claimed) == 0 && (len(moves) == 0 || len(e.todo)+len(e.stuck) == 0) {
		if e.claimed = nil; len(moves) > 0 {
			e.todo = moves
		}
		return
	}
	at := make(map[mesh.ID]int, len(e.todo))
	for i, m := range e.todo {
		at[m.id()] = i
	}
	for _, m := range moves {
		id := m.id()
		if stuck, found := e.stuck[id]; found {
			if m.held == m.want {
				continue
			}
			m.held = stuck.held
			delete(e.stuck, id)
		}
		if i, found := at[id]; found {
			e.todo[i].want = m.want
		} else {
			at[id], e.todo = len(e.todo), append(e.todo, m)
		}
	}
	for id, held := range e.claimed {
		if i, found := at[id]; found {
			e.todo[i].held = held
		} else {
			e.todo = append(e.todo, move{held: held})
		}
	}
	e.todo, e.claimed = slices.DeleteFunc(e.todo, func(m move) bool { return m == move{} }), nil
}

// differs reports whether a move changes anything in the proxy.
func (m move) differs() bool {
	return m.held == nil && len(m.want.VirtualHosts) > 0 || m.want == nil && len(m.held.VirtualHosts) > 0 ||
		m.held != nil && m.want != nil && (len(m.held.VirtualHosts) != len(m.want.VirtualHosts) ||
			slices.ContainsFunc(m.want.VirtualHosts, func(vh *cache.Resource) bool { return versionIn(m.held, vh.Name) != vh.Version }))
}

// versionIn is the version of a virtual host in a bundle, or "" if it is not there.
func versionIn(b *cache.Bundle, name string) string {
	if b != nil {
		for _, vh := range b.VirtualHosts {
			if vh.Name == name {
				return vh.Version
			}
		}
	}
	return ""
}

// sendHosts sends the round's hosts in one response, as Envoy rebuilds its whole table for each.
func (e *envoy) sendHosts() {
	e.todo = slices.DeleteFunc(e.todo, func(m move) bool { return !m.differs() && !e.isAsked(m.want) || e.holdBack(m) })
	n := len(e.todo)
	if e.batch > 0 {
		n = min(n, e.batch)
	}
	e.inFlight, e.todo = e.todo[:n:n], e.todo[n:]
	for _, m := range e.inFlight {
		if m.held != nil && m.want != nil && e.opened && m.differs() {
			e.types[e.table].carries(m.want.Since)
		}
	}
	switch {
	case !e.delta && (n > 0 || !e.opened):
		e.sendUnlessHeld(e.wholeTable())
	case e.delta && n+len(e.absent) > 0:
		e.send(e.virtualHosts())
	}
	if e.opened = true; !e.types[e.table].busy() {
		e.hostsAnswered()
	}
}

// holdBack sets a host aside if it names a cluster that the proxy rejected.
func (e *envoy) holdBack(m move) bool {
	if len(e.refused) == 0 || m.want == nil {
		return false
	}
	for _, c := range m.want.Clusters {
		if rejection := e.refused[c.Name]; rejection != "" {
			e.markStuck(m, rejection)
			return true
		}
	}
	return false
}

func (e *envoy) markStuck(m move, rejection string) {
	if e.stuck == nil {
		e.stuck = map[mesh.ID]stuckHost{}
	}
	e.stuck[m.id()] = stuckHost{m.held, rejection}
}

// stuckNames reports whether a host that stayed as it was may name a cluster.
func (e *envoy) stuckNames(cluster string) bool {
	for _, stuck := range e.stuck {
		if stuck.held.Names(cluster) || e.resumed && (stuck.held == nil && !e.delta || isClaim(stuck.held)) {
			return true
		}
	}
	return false
}

func (e *envoy) virtualHosts() *response {
	r := &response{kind: virtualHosts}
	// A new proxy holds nothing, so its first moves come to the whole mesh.
	if e.scope.whole && !e.opened && !e.resumed && len(e.stuck)+len(e.aliases) == 0 {
		r.addParts(e.base.FullMesh(&e.proxy).VirtualHostParts(cache.Delta))
		e.addMove(r, move{want: cache.Placeholder(true)})
	} else {
		for _, m := range e.inFlight {
			e.addMove(r, m)
		}
	}
	for _, alias := range e.absent {
		r.addAbsent(alias)
	}
	e.absent = nil
	return r
}

func (e *envoy) addMove(r *response, m move) {
	if m.want != nil {
		for _, vh := range m.want.VirtualHosts {
			if aliases := e.aliases[vh.Name]; len(aliases) > 0 {
				r.addAliased(vh, aliases)
			} else if versionIn(m.held, vh.Name) != vh.Version {
				r.add(vh, cache.Delta)
			}
		}
	}
	if m.held != nil {
		for _, vh := range m.held.VirtualHosts {
			if versionIn(m.want, vh.Name) == "" {
				r.remove(vh.Name)
			}
		}
	}
}

// wholeTable is the route table of a SotW proxy, with the hosts that must wait as they were.
func (e *envoy) wholeTable() *response {
	waiting := make(map[mesh.ID]*cache.Bundle, len(e.todo)+len(e.stuck))
	for _, m := range e.todo {
		waiting[m.id()] = m.held
	}
	for id, stuck := range e.stuck {
		waiting[id] = stuck.held
	}
	r := &response{kind: routes}
	add := func(b *cache.Bundle) {
		for _, vh := range b.VirtualHosts {
			r.add(vh, cache.Entry)
		}
	}
	if whole := e.base.FullMesh(&e.proxy); len(waiting) == 0 {
		r.addParts(whole.VirtualHostParts(cache.Entry))
	} else {
		for b := range whole.Bundles() {
			if _, waits := waiting[b.ID]; !waits {
				add(b)
			}
		}
	}
	delete(waiting, mesh.ID{})
	for _, held := range waiting {
		if held != nil {
			add(held)
		}
	}
	add(cache.Placeholder(e.scope.whole))
	r.wrapAsTable(e.base.ListenerSet(e.proxy.Profile).Table)
	return r
}

// hostsAnswered ends a response. Envoy rejects one as a whole, so a batch is tried again in halves until the bad host stands alone.
func (e *envoy) hostsAnswered() {
	moves, rejection := e.inFlight, e.rejection
	e.inFlight, e.rejection = nil, ""
	switch {
	case rejection == "":
		for _, m := range moves {
			for _, b := range []*cache.Bundle{m.held, m.want} {
				// What a claimed host did is unknown, so its successor stands in for it.
				if b != nil && b.Linger > 0 && (b == m.held || e.resumed && e.served == 0) {
					e.lingerUntil = max(e.lingerUntil, clock()+instant(b.Linger))
				}
			}
			e.answeredAliases(m.want)
		}
		e.batch *= 2
	case len(moves) == 1:
		e.markStuck(moves[0], rejection)
	case len(moves) > 1:
		e.todo, e.batch = slices.Concat(moves, e.todo), (len(moves)+1)/2
	}
	if len(e.todo) == 0 {
		e.todo, e.batch, e.aliases = nil, 0, nil
	}
}
