package ads

import (
	"cmp"
	"slices"
	"time"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

// grpcClient is the session of a gRPC library. It names all that it wants, and asks for a cluster only
// after a route has named it. So new clusters go ahead in a bridge: the old table, which also names them.
type grpcClient struct {
	*stream
	endpoints                   assignments
	listeners, tables, clusters completeSet
	// hosts are those that it watches, and bundles what it was last sent of them.
	hosts   []mesh.ID
	bundles []*cache.Bundle
	// accepted has the version of each table that it has acknowledged.
	accepted map[string]string
	// offered and served are the sequence numbers of the snapshots whose tables it was last sent, and has taken.
	offered, served uint64
	// routing has the tables that it was last sent, less any bridge.
	routing []*cache.Resource
	// bridgeUntil is when it gets the newest tables whether or not it has their clusters, or 0 if it has no bridge.
	bridgeUntil instant
}

// bridgeLimit bounds the wait for a client that gives no sign of having a cluster, as with one that it resolves by DNS.
const bridgeLimit = 3 * time.Second

func newGRPCClient(s *stream) *grpcClient {
	return &grpcClient{stream: s, endpoints: assignments{stream: s, watching: true}}
}

func (g *grpcClient) request(r *request, first, settled bool) error {
	if len(r.names) > maxNamed && r.kind != endpoints || tooMany(r.names) {
		return errTooManyNames
	}
	if first {
		// A client may repeat a version although it has dropped the resources.
		g.types[r.kind].accepted = ""
	}
	switch r.kind {
	case listeners:
		g.listeners.request(r, first, false)
	case clusters:
		g.clusters.request(r, first, false)
	case routes:
		if settled && r.rejection == "" {
			g.accepted = g.tables.held()
		}
		g.tables.request(r, first, false)
		g.watchHosts(g.tables.wanted)
	case endpoints:
		if newest := g.server.Snapshot(); first && r.version != "" {
			r.held = map[string]string{}
			for _, name := range r.names {
				if !newest.Names(name) && newest.Cluster(name) != nil {
					r.held[name] = ""
				}
			}
		}
		return g.endpoints.request(r)
	default:
	}
	return nil
}

func (g *grpcClient) watchHosts(tables []string) {
	hosts := make([]mesh.ID, len(tables))
	for i, name := range tables {
		hosts[i] = g.server.Snapshot().TableHost(name)
	}
	if slices.Equal(hosts, g.hosts) {
		return
	}
	for _, id := range g.hosts {
		g.watch(topic{kind: onHost, id: id}, false)
	}
	for _, id := range hosts {
		g.watch(topic{kind: onHost, id: id}, true)
	}
	g.hosts = hosts
}

// resources lists all that the client has asked for but endpoints, and the bundles that its tables are from.
func (g *grpcClient) resources(s *cache.Snapshot) (d cache.Dump, bundles []*cache.Bundle) {
	for _, target := range g.listeners.wanted {
		d.Listeners = append(d.Listeners, s.GRPCListener(target, g.proxy.Caller))
	}
	for _, name := range g.tables.wanted {
		table, bundle := s.GRPCTable(name, &g.proxy)
		d.Routes, bundles = append(d.Routes, table), append(bundles, bundle)
	}
	for _, name := range g.clusters.wanted {
		d.Clusters = append(d.Clusters, s.GRPCCluster(name))
	}
	return d, bundles
}

func (g *grpcClient) step(newest *cache.Snapshot) instant {
	d, bundles := g.resources(newest)
	if l := &g.types[routes]; !l.busy() {
		g.served = g.offered
		tables := g.bridge(newest, d.Routes)
		// Endpoints go ahead of routes from the same change, which may count on them.
		g.endpoints.step(newest, true, g.mayEmpty)
		g.tables.step(g.stream, routes, tables)
		if g.bridgeUntil == 0 {
			g.bundles, g.offered = bundles, newest.Sequence
		}
		if !l.busy() {
			g.served = g.offered
		}
	}
	g.listeners.step(g.stream, listeners, d.Listeners)
	g.clusters.step(g.stream, clusters, d.Clusters)
	g.endpoints.step(newest, false, g.mayEmpty)
	return g.bridgeUntil
}

// bridge returns the tables to send: the newest, but a bridge for each whose new clusters the client lacks.
func (g *grpcClient) bridge(s *cache.Snapshot, newest []*cache.Resource) []*cache.Resource {
	old, until := g.routing, cmp.Or(g.bridgeUntil, clock()+instant(bridgeLimit))
	g.routing, g.bridgeUntil = slices.Clone(newest), 0
	tables := slices.Clone(newest)
	for i, table := range newest {
		at, held := slices.BinarySearchFunc(old, table.Name, func(r *cache.Resource, name string) int { return cmp.Compare(r.Name, name) })
		if !held || old[at].Hash == table.Hash || clock() >= until {
			continue
		}
		bridge, added := s.GRPCBridge(old[at], table)
		if bridge != nil && (g.tables.versions[table.Name] != bridge.Version || !g.holds(added)) {
			tables[i], g.routing[i], g.bridgeUntil = bridge, old[at], until
		}
	}
	return tables
}

// holds reports whether the client has acknowledged clusters and their endpoints.
func (g *grpcClient) holds(names []string) bool {
	return !g.types[clusters].busy() && len(g.endpoints.owed) == 0 && g.types[endpoints].answered >= g.endpoints.gate &&
		!slices.ContainsFunc(names, func(cluster string) bool {
			_, subscribed := g.endpoints.index(cluster)
			return !subscribed || g.clusters.versions[cluster] == ""
		})
}

func (g *grpcClient) mayEmpty(cluster string, sequence uint64) bool {
	return g.served >= sequence && slices.ContainsFunc(g.bundles, func(b *cache.Bundle) bool { return b.Names(cluster) })
}

func (g *grpcClient) describe(newest *cache.Snapshot, p *Proxy) {
	d, _ := g.resources(newest)
	p.Hosts = len(slices.Compact(slices.Clone(g.hosts)))
	for i, table := range d.Routes {
		if g.accepted[table.Name] == table.Version || g.hosts[i] == (mesh.ID{}) {
			continue
		}
		p.Lagging = append(p.Lagging, g.hosts[i])
		if rejection := g.types[routes].rejection; rejection != "" {
			p.reject(g.hosts[i], rejection)
		}
	}
}

func (g *grpcClient) dumper(newest *cache.Snapshot) func() *cache.Dump {
	d, _ := g.resources(newest)
	for _, n := range g.endpoints.subscribed {
		d.Endpoints = append(d.Endpoints, newest.Assignment(n.Value(), g.proxy.Caller).Resource)
	}
	return func() *cache.Dump { return &d }
}

func (g *grpcClient) close() {
	for _, id := range g.hosts {
		g.watch(topic{kind: onHost, id: id}, false)
	}
	g.endpoints.setWatching(false)
}
