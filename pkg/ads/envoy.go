package ads

import (
	"cmp"
	"slices"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
)

// envoy is the session of an Envoy. It moves the proxy from snapshot to snapshot in rounds:
//
//  1. stage pins a snapshot and sends the clusters that its routes newly name;
//  2. their endpoints follow as soon as the proxy asks for them;
//  3. once both are acknowledged, sendHosts sends the routes;
//  4. once those are acknowledged, settle starts the clock on the clusters that no route names;
//  5. retire removes them when it runs out.
//
// It holds no copy of the mesh. The proxy has the hosts of base that are in scope and the
// clusters that they name, but for the exceptions in the fields below, which are usually empty.
type envoy struct {
	*stream
	scope     scope
	endpoints assignments
	// table is the kind that carries virtual hosts in this protocol.
	table kind

	base *cache.Snapshot
	// served is the sequence number of the last snapshot whose round is complete.
	served uint64
	// loaded is called when the first round is complete.
	loaded func()

	clusterState
	hostState
	listeners, secrets completeSet
	// frame is the one that the proxy should have, taken from framed.
	frame  *cache.ListenerSet
	framed cache.ListenerGeneration
}

func newEnvoy(s *stream, loaded func()) *envoy {
	e := &envoy{stream: s, loaded: loaded, scope: scope{stream: s}, endpoints: assignments{stream: s, watching: true}, table: routes}
	if s.delta {
		e.table = virtualHosts
	}
	return e
}

func (e *envoy) request(r *request, first, settled bool) error {
	switch r.kind {
	case clusters:
		if first {
			e.resumeClusters(r)
		} else if settled {
			e.clustersAnswered(r.rejection)
		}
	case endpoints:
		if first && !e.delta {
			e.resumeFromEndpoints(r)
		}
		if e.scope.whole && len(e.endpoints.subscribed) == 0 && e.endpoints.adopt(e.base.SharedEDS(e.proxy.Profile), r) {
			return nil
		}
		return e.endpoints.request(r)
	case listeners:
		e.listeners.request(r, first, e.delta)
	case secrets:
		e.secrets.request(r, first, e.delta)
	case e.table:
		// Refusals of unknown names may be in flight with the round's response, which any rejection is of.
		if settled || e.delta && e.types[r.kind].busy() && r.nonce == e.types[r.kind].answered {
			e.rejection = cmp.Or(e.rejection, r.rejection)
		}
		if settled {
			e.hostsAnswered()
		}
		if e.delta {
			e.ask(r, first)
		}
	case routes:
		if table := e.server.Snapshot().ListenerSet(e.proxy.Profile).Table; slices.Contains(r.names, table.Name) && r.held[table.Name] != table.Version {
			response := &response{kind: routes}
			response.add(table, cache.Delta)
			e.send(response)
		}
	default:
	}
	return nil
}

func (e *envoy) step(newest *cache.Snapshot) instant {
	if e.mayStage() {
		e.settle()
		e.stage(newest)
	}
	// Endpoints go ahead of routes from the same change, which may count on them.
	sending := e.hostsDue() && !e.types[clusters].busy() && !e.types[e.table].busy()
	e.endpoints.step(newest, sending, e.mayEmpty)
	if sending && e.types[endpoints].answered >= e.endpoints.gate {
		e.sendHosts()
	}
	if e.idle() {
		e.settle()
		e.endpoints.step(newest, false, e.mayEmpty)
		if e.base != newest || len(e.asks) > 0 {
			e.notify()
		}
	}
	e.sendFrame(newest)
	if e.awaitsClusterNames() && clock() < e.namesDue {
		return e.namesDue
	}
	return e.retire()
}

// sendFrame keeps listeners and secrets current. They wait for the round, so that no connection is captured before its host is there.
func (e *envoy) sendFrame(newest *cache.Snapshot) {
	if e.idle() {
		newest = e.base
	}
	if e.frame == nil || e.framed != newest.ListenerGeneration() && (e.idle() || e.served == 0) {
		e.frame, e.framed = newest.ListenerSet(e.proxy.Profile), newest.ListenerGeneration()
	}
	e.listeners.step(e.stream, listeners, e.frame.Listeners)
	e.secrets.step(e.stream, secrets, e.frame.Secrets)
}

// idle reports whether a round has just ended, or none is under way.
func (e *envoy) idle() bool {
	return e.base != nil && e.types[e.table].subscribed && !e.hostsDue() && !e.types[clusters].busy() && !e.types[e.table].busy()
}

// mayStage reports whether a round may start. One under way keeps its snapshot, or churn
// could starve it, unless the proxy has yet to say which hosts it has, or has just done so.
func (e *envoy) mayStage() bool {
	switch {
	case !e.types[clusters].subscribed || e.types[clusters].busy() || e.awaitsClusterNames():
		return false
	case e.base == nil || !e.types[e.table].subscribed || e.claimed != nil:
		return true
	}
	return e.idle()
}

func (e *envoy) wantsWhole(s *cache.Snapshot) bool {
	return !e.proxy.OnDemand || e.metadata.Hosts == node.Auto && s.HostCount() <= WholeMeshLimit
}

// stage starts a round towards a snapshot.
func (e *envoy) stage(target *cache.Snapshot) {
	whole, first := e.wantsWhole(target), e.base == nil
	if !first && whole == e.scope.whole && target.HostLog == e.base.HostLog && len(e.asks)+len(e.claimed) == 0 {
		e.base, e.claimed = target, nil
		return
	}
	wasWhole := e.scope.whole
	if wasWhole && !whole {
		e.setWhole(false)
	}
	ids := e.resolveAsks(target)
	if !first {
		ids = append(ids, e.scope.changed(e.base, target)...)
	} else if !whole && !e.resumed {
		ids = append(ids, e.server.called.hosts(e.proxy.Caller, target)...)
	}
	var all *cache.FullMesh
	if whole && !wasWhole {
		all = target.FullMesh(&e.proxy)
	}
	moves, fresh := e.moves(ids, target, all), first && whole && !e.resumed

	var added []*cache.Resource
	if !fresh {
		added = e.newClusters(moves)
	}
	if first || whole != wasWhole {
		placeholder := move{want: cache.Placeholder(whole)}
		if !first {
			placeholder.held = cache.Placeholder(wasWhole)
		}
		moves = append(moves, placeholder)
		e.setWhole(whole)
	}
	for _, id := range ids {
		if !whole {
			e.scope.remember(id, target.Host(id) != nil)
		}
	}
	e.base = target
	e.spareDropped(moves)
	e.owe(moves)
	if fresh {
		e.offered = all.Clusters()
		e.sendAllClusters(all)
	} else if first || len(added) > 0 {
		e.sendClusters(added, nil)
	}
}

func (e *envoy) setWhole(whole bool) {
	e.scope.setWhole(whole, e.base)
	e.endpoints.setWatching(!whole)
}

// move is a host that is to go from one bundle to another. Either may be nil, but not both.
type move struct{ held, want *cache.Bundle }

func (m move) id() mesh.ID {
	if m.want != nil {
		return m.want.ID
	}
	return m.held.ID
}

// moves lists how hosts change from base to target: the given ones, and every one of all unless it is nil.
func (e *envoy) moves(ids []mesh.ID, target *cache.Snapshot, all *cache.FullMesh) []move {
	slices.SortFunc(ids, mesh.ID.Compare)
	var moves []move
	held := func(id mesh.ID) *cache.Bundle {
		if e.base == nil || !e.scope.has(id) {
			return nil
		}
		return e.base.Host(id).For(&e.proxy)
	}
	if all != nil {
		moves = make([]move, 0, target.HostCount()+1)
		for want := range all.Bundles() {
			moves = append(moves, move{held(want.ID), want})
		}
	}
	for i, id := range ids {
		if host := target.Host(id); (i == 0 || id != ids[i-1]) && (all == nil || host == nil) {
			if m := (move{held(id), host.For(&e.proxy)}); m != (move{}) {
				moves = append(moves, m)
			}
		}
	}
	return moves
}

// mayEmpty reports whether the proxy's routes are as new as the snapshot that emptied a cluster, and still name it.
// A cluster that they no longer name keeps its endpoints until it is removed.
func (e *envoy) mayEmpty(cluster string, sequence uint64) bool {
	if e.base == nil && !e.types[clusters].subscribed && !e.resumed {
		return true
	}
	return e.served >= sequence && e.spare[cluster] == nil
}

func (e *envoy) close() {
	e.scope.close()
	e.endpoints.setWatching(false)
}
