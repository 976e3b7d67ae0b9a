package ads

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/routeset/xds/pkg/cache"
)

// clusterState is how a proxy's clusters differ from those that base names.
type clusterState struct {
	// spare has the clusters that the proxy holds and base does not name.
	spare map[string]*spareCluster
	// refused has the clusters that the proxy rejected, with its message.
	refused map[string]string
	// offered are the new clusters of the response in flight.
	offered []*cache.Resource
	// lingerUntil is when the last request that picked a replaced route has looked up its cluster.
	lingerUntil instant
	// nextExpiry is the earliest in spare, or 0. Unstamped says that some have none yet.
	nextExpiry instant
	unstamped  bool
	// resumed says that the proxy came with resources from an earlier stream.
	resumed bool
	// namesDue is when to stop waiting for a SotW proxy to ask for endpoints.
	namesDue instant
}

type spareCluster struct {
	// Resource has only a name and a version if a delta proxy came with it.
	*cache.Resource
	// expiry is 0 while a route in the proxy may name the cluster.
	expiry instant
}

func (e *envoy) keep(r *cache.Resource) {
	if e.spare == nil {
		e.spare = map[string]*spareCluster{}
	}
	e.spare[r.Name], e.unstamped = &spareCluster{Resource: r}, true
}

// resumeClusters notes what a proxy holds. Its routes may name clusters that this server never knew.
func (e *envoy) resumeClusters(r *request) {
	e.resumed = e.resumed || len(r.held) > 0 || r.version != ""
	if r.version != cache.Version(0) {
		e.namesDue = clock() + instant(min(time.Second, e.server.options.Grace))
	}
	for name, version := range r.held {
		e.keep(&cache.Resource{Name: name, Version: version})
	}
}

// awaitsClusterNames reports whether a SotW proxy has yet to show which clusters it holds.
// Leaving one out of a response would delete it. One that started with no clusters asks for endpoints
// after listeners, and one that still has none never does.
func (e *envoy) awaitsClusterNames() bool {
	return !e.delta && e.resumed && e.base == nil && !e.types[endpoints].subscribed && (!e.types[listeners].subscribed || clock() < e.namesDue)
}

// resumeFromEndpoints learns a SotW proxy's clusters from the endpoints that it asks for.
func (e *envoy) resumeFromEndpoints(r *request) {
	if e.base != nil || !e.resumed && r.version == "" {
		return
	}
	e.resumed, r.held = true, make(map[string]string, len(r.names))
	newest := e.server.Snapshot()
	for _, name := range r.names[:min(len(r.names), MaxSubscriptions)] {
		if cluster := newest.Cluster(name); cluster != nil {
			e.keep(cluster)
		}
		// Without a clusters request first, some cluster is warming. It needs an answer, even an empty one.
		if e.types[clusters].subscribed || !newest.Names(name) {
			r.held[name] = ""
		}
	}
}

// newClusters lists the clusters that the moves need and the proxy lacks. It must run before base and scope move on.
func (e *envoy) newClusters(moves []move) []*cache.Resource {
	var added []*cache.Resource
	seen := make(map[*cache.Resource]struct{}, len(moves))
	for _, m := range moves {
		if m.want == nil {
			continue
		}
		for _, c := range m.want.Clusters {
			if _, dup := seen[c]; dup {
				continue
			}
			seen[c] = struct{}{}
			if spare := e.spare[c.Name]; spare != nil {
				if delete(e.spare, c.Name); spare.Version != c.Version {
					added = append(added, c)
					e.endpoints.resend(c.Name)
				}
			} else if !m.held.Names(c.Name) && (e.base == nil || !e.scope.namesCluster(e.base, c.Name)) {
				added = append(added, c)
			}
		}
	}
	return added
}

// spareDropped keeps the clusters that the moves leave unnamed.
func (e *envoy) spareDropped(moves []move) {
	for _, m := range moves {
		if m.held == nil {
			continue
		}
		for _, c := range m.held.Clusters {
			if !m.want.Names(c.Name) && !e.scope.namesCluster(e.base, c.Name) {
				e.keep(c)
			}
		}
	}
	if len(e.spare) == 0 {
		e.spare = nil
	}
}

// sendClusters tells the proxy how its clusters change. A SotW response has to list them all.
func (e *envoy) sendClusters(added []*cache.Resource, removed []string) {
	if e.offered = added; !e.delta {
		e.sendAllClusters(e.base.FullMesh(&e.proxy))
		return
	}
	r := &response{kind: clusters}
	for _, c := range added {
		r.add(c, cache.Delta)
	}
	for _, name := range removed {
		r.remove(name)
	}
	e.send(r)
}

// sendAllClusters sends the clusters of the whole mesh and the spare ones, less those that were refused.
func (e *envoy) sendAllClusters(whole *cache.FullMesh) {
	r := &response{kind: clusters}
	var singly []*cache.Resource
	if len(e.refused) == 0 {
		r.addParts(whole.ClusterParts(e.wireFormat()))
	} else {
		singly = slices.Clone(whole.Clusters())
	}
	for _, name := range slices.Sorted(maps.Keys(e.spare)) {
		singly = append(singly, e.spare[name].Resource)
	}
	for _, c := range singly {
		if e.refused[c.Name] == "" {
			r.add(c, e.wireFormat())
		}
	}
	e.sendUnlessHeld(r)
}

// clustersAnswered holds back the hosts that depend on a rejected cluster.
// Envoy takes the other clusters of the response, and names the bad ones.
func (e *envoy) clustersAnswered(rejection string) {
	offered := e.offered
	if e.offered = nil; rejection == "" {
		return
	}
	bad := slices.DeleteFunc(slices.Clone(offered), func(c *cache.Resource) bool { return !strings.Contains(rejection, c.Name+": ") })
	if len(bad) == 0 || len(rejection) >= maxRejection {
		bad = offered
	}
	if e.refused == nil {
		e.refused = map[string]string{}
	}
	for _, c := range bad {
		e.refused[c.Name] = rejection
	}
}

// settle ends a round: the proxy's routes are those of base, so the clusters that they left can start to expire.
func (e *envoy) settle() {
	if !e.idle() || e.claimed != nil {
		return
	}
	if e.served == 0 {
		e.loaded()
	}
	e.served = e.base.Sequence
	if !e.unstamped {
		return
	}
	e.unstamped = false
	expiry := max(clock(), e.lingerUntil) + instant(e.server.options.Grace)
	for name, spare := range e.spare {
		switch {
		case spare.expiry != 0:
		case e.stuckNames(name):
			e.unstamped = true
		default:
			if spare.expiry = expiry; e.nextExpiry == 0 {
				e.nextExpiry = expiry
			}
		}
	}
}

// retire removes the spare clusters whose time is up, and says when the next one's is.
func (e *envoy) retire() instant {
	now := clock()
	if e.nextExpiry == 0 || now < e.nextExpiry || e.types[clusters].busy() {
		return e.nextExpiry
	}
	var removed []string
	e.nextExpiry = 0
	for name, spare := range e.spare {
		if spare.expiry != 0 && spare.expiry <= now {
			removed = append(removed, name)
			delete(e.spare, name)
			delete(e.refused, name)
		} else if spare.expiry != 0 && (e.nextExpiry == 0 || spare.expiry < e.nextExpiry) {
			e.nextExpiry = spare.expiry
		}
	}
	if len(removed) > 0 {
		e.sendClusters(nil, removed)
	}
	return e.nextExpiry
}
