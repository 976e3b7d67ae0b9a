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
	// offered and served are the snapshots whose tables it was last sent, and has taken.
	offered, served *cache.Snapshot
	// routing has the tables that it was last sent, less any bridge.
	routing []*cache.Resource
	// inherited has the tables that it says it came with.
	inherited []*cache.Resource
	// bridgeUntil is when it gets the newest tables whether or not it has their clusters, or 0 if it has no bridge.
	bridgeUntil instant
}

// bridgeLimit bounds the wait for a client that gives no sign of having a cluster, as with one that it resolves by DNS.
const bridgeLimit = 3 * time.Second

func newGRPCClient(s *stream) *grpcClient {
	return &grpcClient{stream: s, endpoints: newAssignments(s)}
}

func (g *grpcClient) request(r *request, first, settled bool) error {
	if len(r.names) > maxNamed && r.kind != endpoints || tooMany(r.names) {
		return errTooManyNames
	}
	if first {
		g.noteHeld(r)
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
		return g.endpoints.request(r, first)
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
	freshness := current
	if g.resumed {
		freshness = g.freshness(newest)
	}
	due := g.freshnessDue()
	switch freshness {
	case current:
		if g.resumed {
			g.endpoints.thaw()
		}
		g.advanceTables(newest, d.Routes, bundles)
		due = g.bridgeUntil
	case maybeBehind:
		g.holdTables(d.Routes)
	case undecided:
	}
	// Listeners and clusters depend only on their names, so no server has older ones.
	g.listeners.step(g.stream, listeners, d.Listeners)
	g.clusters.step(g.stream, clusters, d.Clusters)
	g.endpoints.step(newest, false, g.mayEmpty)
	return due
}

// advanceTables sends the next tables on the way to the newest, once the last ones are answered.
func (g *grpcClient) advanceTables(s *cache.Snapshot, newest []*cache.Resource, bundles []*cache.Bundle) {
	if g.types[routes].busy() {
		return
	}
	g.served = g.offered
	tables := g.bridge(s, newest)
	// Endpoints go ahead of routes from the same change, which may count on them.
	g.endpoints.step(s, true, g.mayEmpty)
	g.sendTables(tables)
	if g.bridgeUntil == 0 {
		g.bundles, g.offered, g.inherited = bundles, s, nil
		g.endpoints.routesFrom = s
	}
	if !g.types[routes].busy() {
		g.served = g.offered
	}
}

func (g *grpcClient) sendTables(tables []*cache.Resource) {
	if !slices.Equal(tables, g.tables.last) {
		g.tables.attachment = attachTables(g.routing)
	}
	g.tables.step(g.stream, routes, tables)
}

// bridge returns the tables to send: the newest, but a bridge for each whose new clusters the client lacks.
func (g *grpcClient) bridge(s *cache.Snapshot, newest []*cache.Resource) []*cache.Resource {
	routing, until := g.routing, cmp.Or(g.bridgeUntil, clock()+instant(bridgeLimit))
	g.routing, g.bridgeUntil = slices.Clone(newest), 0
	tables := slices.Clone(newest)
	for i, table := range newest {
		old := findTable(routing, table.Name)
		if old == nil || old.Hash == table.Hash || clock() >= until {
			continue
		}
		build := s.GRPCBridge
		if old == findTable(g.inherited, table.Name) {
			build = cache.NewGRPCBridge
		}
		bridge, added := build(old, table)
		if bridge != nil && (g.tables.versions[table.Name] != bridge.Version || !g.holds(added)) {
			tables[i], g.routing[i], g.bridgeUntil = bridge, old, until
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

// mayEmpty reports whether the client's tables are those of a snapshot in which a cluster is empty, and still name it.
func (g *grpcClient) mayEmpty(cluster string) bool {
	return g.served != nil && g.served == g.offered && g.served.Assignment(cluster, g.proxy.Caller).Empty &&
		slices.ContainsFunc(g.bundles, func(b *cache.Bundle) bool { return b.Names(cluster) })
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
