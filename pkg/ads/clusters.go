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
	// retiring has the clusters that the proxy holds and base does not name.
	retiring map[string]*retiringCluster
	// refused has the clusters that the proxy rejected, with its message.
	refused map[string]string
	// offered are the new clusters of the response in flight.
	offered []*cache.Resource
	// lingerUntil says for a cluster when the last request that picked a replaced route has looked it up.
	lingerUntil map[string]instant
	// nextExpiry is the earliest in retiring, or 0.
	nextExpiry instant
	// expiryPending says that some in retiring have no expiry yet.
	expiryPending bool
}

type retiringCluster struct {
	// Resource has only a name and a version if a delta proxy came with it.
	*cache.Resource
	// expiry is 0 while a route or listener in the proxy may name the cluster.
	expiry instant
}

// keep notes a cluster that the proxy holds and base does not name.
func (e *envoy) keep(r *cache.Resource) {
	if e.retiring == nil {
		e.retiring = map[string]*retiringCluster{}
	}
	e.retiring[r.Name] = &retiringCluster{Resource: r}
	e.expiryPending = true
}

// newClusters lists the clusters that the moves need and the proxy lacks. It must run before base and scope move on.
func (e *envoy) newClusters(moves []move) []*cache.Resource {
	var added []*cache.Resource
	seen := make(map[*cache.Resource]bool, len(moves))
	for _, m := range moves {
		if m.want == nil {
			continue
		}
		for _, c := range m.want.Clusters {
			if !seen[c] && !m.held.Names(c.Name) && !e.baseNames(c.Name) && e.needsSending(c) {
				added = append(added, c)
			}
			seen[c] = true
		}
	}
	return added
}

// baseNames reports whether a listener of base names a cluster, or one of its hosts in scope does.
func (e *envoy) baseNames(cluster string) bool {
	return e.base != nil && (e.staged.Names(cluster) || e.scope.namesCluster(e.base, cluster))
}

// needsSending takes a cluster that is newly named out of retirement, and reports whether the proxy lacks it.
func (e *envoy) needsSending(c *cache.Resource) bool {
	retiring := e.retiring[c.Name]
	if retiring == nil {
		return true
	}
	delete(e.retiring, c.Name)
	if retiring.Version == c.Version {
		return false
	}
	e.endpoints.resend(c.Name)
	return true
}

// retireDropped keeps the clusters that the moves leave unnamed.
func (e *envoy) retireDropped(moves []move) {
	for _, m := range moves {
		if m.held == nil {
			continue
		}
		for _, c := range m.held.Clusters {
			if !m.want.Names(c.Name) && !e.baseNames(c.Name) {
				e.keep(c)
			}
		}
	}
	if len(e.retiring) == 0 {
		e.retiring = nil
	}
}

// sendClusters tells the proxy how its clusters change. A SotW response has to list them all.
func (e *envoy) sendClusters(added []*cache.Resource, removed []string) {
	e.offered = added
	if !e.proxy.Delta {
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

// sendAllClusters sends the clusters of the full mesh, those of the listeners and the retiring ones, less those that were refused.
func (e *envoy) sendAllClusters(full *cache.FullMesh) {
	r := &response{kind: clusters}
	inMesh := func(c *cache.Resource) bool { return e.scope.namesCluster(e.base, c.Name) }
	singly := slices.DeleteFunc(slices.Clone(e.staged.Clusters), inMesh)
	if len(e.refused) == 0 {
		r.addParts(full.ClusterParts(e.wireFormat()))
	} else {
		singly = append(singly, full.Clusters()...)
	}
	for _, name := range slices.Sorted(maps.Keys(e.retiring)) {
		singly = append(singly, e.retiring[name].Resource)
	}
	for _, c := range singly {
		if e.refused[c.Name] == "" {
			r.add(c, e.wireFormat())
		}
	}
	first := e.types[clusters].sent == 0
	if e.sendUnlessHeld(r) && first {
		// Another release may have defined the proxy's clusters differently, and those will warm again.
		for _, n := range e.endpoints.subscribed {
			e.endpoints.resend(n.Value())
		}
	}
}

// clustersAnswered notes which clusters were rejected. Envoy takes the other clusters of the response, and names the bad ones.
func (e *envoy) clustersAnswered(rejection string) {
	offered := e.offered
	e.offered = nil
	if rejection == "" || len(offered) == 0 {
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
	// A SotW proxy has a version only for a response that it accepted. Without one it would look new when it reconnects.
	if !e.proxy.Delta && e.base != nil {
		e.sendClusters(nil, nil)
	}
}

// lingerReplaced keeps the clusters of a replaced host for the requests that are under way on its routes.
func (e *envoy) lingerReplaced(m move) {
	if m.held == nil || m.held.Linger == 0 {
		return
	}
	for _, c := range m.held.Clusters {
		if !m.want.Names(c.Name) || m.want.Linger < m.held.Linger {
			e.linger(c.Name, m.held.Linger)
		}
	}
}

func (e *envoy) linger(cluster string, d time.Duration) {
	if d == 0 {
		return
	}
	if e.lingerUntil == nil {
		e.lingerUntil = map[string]instant{}
	}
	e.lingerUntil[cluster] = max(e.lingerUntil[cluster], clock()+instant(d))
}

// startExpiry starts the clock on the retiring clusters that the proxy's routes and listeners have left.
func (e *envoy) startExpiry() {
	if !e.expiryPending {
		return
	}
	e.expiryPending = false
	now := clock()
	maps.DeleteFunc(e.lingerUntil, func(_ string, until instant) bool { return until <= now })
	for name, c := range e.retiring {
		switch {
		case c.expiry != 0:
		case e.staleRoutesMayName(name) || e.listenersMayName(name):
			e.expiryPending = true
		default:
			c.expiry = max(now, e.lingerUntil[name]) + instant(e.server.options.Grace)
			e.nextExpiry = earliest(e.nextExpiry, c.expiry)
		}
	}
}

// retire removes the retiring clusters whose time is up, and says when the next one's is.
func (e *envoy) retire() instant {
	now := clock()
	if e.nextExpiry == 0 || now < e.nextExpiry || e.types[clusters].busy() {
		return e.nextExpiry
	}
	var removed []string
	e.nextExpiry = 0
	for name, c := range e.retiring {
		if c.expiry == 0 || c.expiry > now {
			e.nextExpiry = earliest(e.nextExpiry, c.expiry)
			continue
		}
		removed = append(removed, name)
		delete(e.retiring, name)
		delete(e.refused, name)
	}
	if len(removed) > 0 {
		e.sendClusters(nil, removed)
	}
	return e.nextExpiry
}
