package ads

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	clusterv3 "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	endpointv3 "github.com/envoyproxy/go-control-plane/envoy/config/endpoint/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/pipeline"
	"github.com/routeset/xds/pkg/translate"
)

// rig is a server whose streams the test drives one turn at a time, with no goroutine and no network.
type rig struct {
	t        testingT
	server   *Server
	pipeline *pipeline.Pipeline
	objects  map[object.Ref]*object.Object
}

type testingT interface {
	require.TestingT
	Log(args ...any)
}

func newRig(t testingT) *rig {
	r := &rig{t: t, objects: map[object.Ref]*object.Object{}}
	r.restart()
	return r
}

// restart replaces the server with one that knows only the present objects.
func (r *rig) restart() {
	r.server, r.pipeline = NewServer(Options{Log: slog.New(slog.DiscardHandler)}), pipeline.New(mesh.DefaultOptions(), false)
	r.apply(object.Added(slices.Collect(maps.Values(r.objects))))
}

func (r *rig) apply(changes []object.Change) {
	for _, c := range changes {
		if r.objects[c.Ref] = c.Object; c.Object == nil {
			delete(r.objects, c.Ref)
		}
	}
	r.server.Publish(r.pipeline.Apply(changes, time.Now()).Snapshot)
}

// pass moves the clock on, and wakes the streams that are due.
func (r *rig) pass(d time.Duration) {
	epoch = epoch.Add(-d)
	for _, s := range r.server.hub.streams() {
		if clock() >= instant(s.due.Load()) {
			s.notify()
		}
	}
}

// update is a response of either protocol, decoded.
type update struct {
	kind      kind
	nonce     uint64
	version   string
	resources []resource
	removed   []string
}

func (u update) String() string {
	words := []string{u.kind.String()}
	for _, r := range u.resources {
		words = append(words, "+"+r.name)
	}
	for _, name := range u.removed {
		words = append(words, "-"+name)
	}
	return strings.Join(words, " ")
}

type resource struct {
	name, version string
	aliases       []string
	message       proto.Message
}

func decode(t require.TestingT, r *response, delta bool) update {
	u := update{kind: r.kind}
	var nonce string
	if delta {
		var d discoveryv3.DeltaDiscoveryResponse
		require.NoError(t, proto.Unmarshal(r.buffers.Materialize(), &d))
		require.Equal(t, kindNames[r.kind].url, d.GetTypeUrl())
		nonce, u.removed = d.GetNonce(), d.GetRemovedResources()
		for _, entry := range d.GetResources() {
			m, _ := entry.GetResource().UnmarshalNew() // An absent host has no body.
			u.resources = append(u.resources, resource{entry.GetName(), entry.GetVersion(), entry.GetAliases(), m})
		}
	} else {
		var d discoveryv3.DiscoveryResponse
		require.NoError(t, proto.Unmarshal(r.buffers.Materialize(), &d))
		nonce, u.version = d.GetNonce(), d.GetVersionInfo()
		for _, packed := range d.GetResources() {
			m, err := packed.UnmarshalNew()
			require.NoError(t, err)
			u.resources = append(u.resources, sotwResources(m)...)
		}
	}
	u.nonce, _ = strconv.ParseUint(nonce, 10, 64)
	return u
}

// sotwResources takes a route table apart, so that both protocols deliver virtual hosts.
func sotwResources(m proto.Message) (all []resource) {
	switch m := m.(type) {
	case *routev3.RouteConfiguration:
		for _, vh := range m.GetVirtualHosts() {
			all = append(all, sotwResources(vh)...)
		}
	case *endpointv3.ClusterLoadAssignment:
		all = append(all, resource{name: m.GetClusterName(), version: cache.Encode(assignment{m}).Version, message: m})
	case translate.Named:
		all = append(all, resource{name: m.GetName(), version: cache.Encode(m).Version, message: m})
	}
	return all
}

type assignment struct {
	*endpointv3.ClusterLoadAssignment
}

func (a assignment) GetName() string { return a.GetClusterName() }

// proxy keeps to the protocol as Envoy does, and fails the test when an update would fail a request.
type proxy struct {
	*rig
	delta bool
	hosts node.Hosts
	// rejects, if set, says which resources it refuses.
	rejects func(kind, resource) bool

	stream   *stream
	requests []*request
	updates  []update
	// received lists every update that it has taken in.
	received []update

	held     [kinds]map[string]resource
	versions [kinds]string
	asking   [kinds]bool
	// paused is the request for clusters that waits while some are warming.
	paused *request
	// aliases maps each name that it asked for to whether a request still waits for it.
	aliases map[string]bool
}

func (r *rig) proxy(delta bool, hosts node.Hosts) *proxy {
	p := &proxy{rig: r, delta: delta, hosts: hosts, aliases: map[string]bool{}}
	for k := range p.held {
		p.held[k] = map[string]resource{}
	}
	p.asking[clusters] = true
	p.connect()
	return p
}

func (p *proxy) table() kind {
	if p.delta {
		return virtualHosts
	}
	return routes
}

// connect drops what is in flight, and opens a stream that says what the proxy holds.
func (p *proxy) connect() {
	if p.stream != nil {
		p.t.Log("reconnecting")
		p.stream.session.close()
		p.stream.server.hub.leave(p.stream)
	}
	p.stream, p.requests, p.updates, p.paused = p.server.newStream(p.delta, func(error) {}), nil, nil, nil
	n := node.Claims{ID: "test", Workload: "shop/front", Hosts: p.hosts}.Node()
	n.UserAgentVersionType = &corev3.Node_UserAgentBuildVersion{UserAgentBuildVersion: &corev3.BuildVersion{Version: &typev3.SemanticVersion{MajorNumber: 1, MinorNumber: 40}}}
	encoded, err := proto.Marshal(n)
	require.NoError(p.t, err)
	require.NoError(p.t, p.stream.open(context.Background(), &request{node: encoded}, func() {}))
	p.server.hub.join(p.stream)
	for k := range kinds {
		if !p.asking[k] {
			continue
		}
		r := &request{kind: k, names: p.names(k)}
		if r.version = p.versions[k]; p.delta {
			r.held = map[string]string{}
			for name, held := range p.held[k] {
				r.held[name] = held.version
			}
		}
		p.queue(r)
	}
}

func (p *proxy) names(k kind) []string {
	switch k {
	case endpoints:
		return slices.Sorted(maps.Keys(p.held[clusters]))
	case routes:
		return []string{translate.TableName}
	case virtualHosts:
		return append(slices.Sorted(maps.Keys(p.aliases)), "*")
	default:
		return nil
	}
}

func (p *proxy) warm(cluster string) bool { return p.held[endpoints][cluster].message != nil }

func (p *proxy) warming() bool {
	return slices.ContainsFunc(p.names(endpoints), func(name string) bool { return !p.warm(name) })
}

// queue sends a request. Once it has started, Envoy says nothing about clusters while one is warming.
func (p *proxy) queue(r *request) {
	if r.kind == clusters && p.asking[listeners] && p.warming() {
		p.paused = r
	} else {
		p.requests = append(p.requests, r)
	}
}

func (p *proxy) start(k kind) {
	if !p.asking[k] {
		p.asking[k] = true
		p.queue(&request{kind: k, names: p.names(k)})
	}
}

// call makes a request, which pauses if no virtual host has its name. Envoy asks for each name once.
func (p *proxy) call(host string) {
	if _, asked := p.aliases["mesh/"+host]; !asked && p.hostFor(host) == "" && p.hostFor("*") == "" && p.hostFor("placeholder.invalid") != "" {
		p.aliases["mesh/"+host] = true
		p.queue(&request{kind: virtualHosts, names: []string{"mesh/" + host}})
	}
}

func (p *proxy) hostFor(domain string) string {
	for name, held := range p.held[p.table()] {
		if vh, _ := held.message.(*routev3.VirtualHost); slices.Contains(vh.GetDomains(), domain) {
			return name
		}
	}
	return ""
}

func (p *proxy) turn(r *request) {
	require.NoError(p.t, p.stream.turn(r))
	for _, out := range p.stream.out {
		p.updates = append(p.updates, decode(p.t, out, p.delta))
	}
	p.stream.out = nil
}

// wake, send and receive each take one step, and report whether there was one to take.
func (p *proxy) wake() bool {
	woken := p.stream.woken.Swap(false)
	if woken {
		p.turn(nil)
	}
	return woken
}

func (p *proxy) send() bool {
	if len(p.requests) == 0 {
		return false
	}
	r := p.requests[0]
	p.requests = p.requests[1:]
	p.t.Log("sending", r.kind, r.nonce, r.names)
	p.turn(r)
	return true
}

func (p *proxy) receive() bool {
	if len(p.updates) == 0 {
		return false
	}
	u := p.updates[0]
	p.updates, p.received = p.updates[1:], append(p.received, u)
	answer := &request{kind: u.kind, nonce: u.nonce}
	p.take(u, answer)
	p.t.Log("received", u, answer.rejection)
	if answer.rejection == "" {
		p.versions[u.kind] = u.version
	}
	if !p.delta {
		answer.names = p.names(u.kind)
	}
	p.queue(answer)
	p.carryOn(u.kind)
	p.checkRoutes()
	return true
}

func (p *proxy) take(u update, answer *request) {
	before := p.names(endpoints)
	u.resources = slices.DeleteFunc(slices.Clone(u.resources), func(r resource) bool {
		bad := p.rejects != nil && r.message != nil && p.held[u.kind][r.name].version != r.version && p.rejects(u.kind, r)
		if bad {
			answer.rejection += r.name + ": refused, "
		}
		return bad || u.kind == endpoints && !slices.Contains(before, r.name)
	})
	if answer.rejection != "" && u.kind != clusters {
		return
	}
	if !p.delta && u.kind != endpoints {
		clear(p.held[u.kind])
	}
	seen := map[string]bool{}
	for _, r := range u.resources {
		require.False(p.t, seen[r.name] && r.message != nil, "%s is in one response twice", r.name)
		seen[r.name], p.held[u.kind][r.name] = true, r
		for _, alias := range r.aliases {
			p.aliases[alias] = false
		}
	}
	for _, name := range u.removed {
		delete(p.held[u.kind], name)
	}
	if after := p.names(endpoints); !slices.Equal(before, after) {
		maps.DeleteFunc(p.held[endpoints], func(name string, _ resource) bool { return !slices.Contains(after, name) })
		r := &request{kind: endpoints, names: after}
		if p.delta {
			r.names = slices.DeleteFunc(slices.Clone(after), func(name string) bool { return slices.Contains(before, name) })
			r.unsubscribe = slices.DeleteFunc(before, func(name string) bool { return slices.Contains(after, name) })
		}
		p.asking[endpoints] = true
		p.queue(r)
	}
}

// carryOn asks for the next type, as Envoy does while it starts.
func (p *proxy) carryOn(k kind) {
	if !p.warming() && (k == clusters || k == endpoints) {
		if p.start(listeners); p.paused != nil {
			p.requests, p.paused = append(p.requests, p.paused), nil
		}
	}
	if k == listeners {
		p.start(routes)
	}
	if k == routes && p.delta {
		p.start(virtualHosts)
	}
}

// stopWarming is Envoy's timeout for endpoints that never come. A SotW proxy that reconnects cannot say
// which cluster is warming, so one that no host names any longer is left unanswered. No other may be.
func (p *proxy) stopWarming() bool {
	if !p.warming() {
		return false
	}
	for _, name := range p.names(endpoints) {
		if !p.warm(name) {
			require.False(p.t, p.delta, "%s never got its endpoints", name)
			empty := translate.Assignment(name, nil)
			p.held[endpoints][name] = sotwResources(empty)[0]
		}
	}
	p.carryOn(endpoints)
	return true
}

// named lists the clusters that its routes name.
func (p *proxy) named() []string {
	var names []string
	for _, held := range p.held[p.table()] {
		vh, _ := held.message.(*routev3.VirtualHost)
		for _, route := range vh.GetRoutes() {
			names = append(names, route.GetRoute().GetCluster())
			for _, c := range route.GetRoute().GetWeightedClusters().GetClusters() {
				names = append(names, c.GetName())
			}
			for _, m := range route.GetRoute().GetRequestMirrorPolicies() {
				names = append(names, m.GetCluster())
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name == translate.UnresolvedCluster })
}

func (p *proxy) checkRoutes() {
	for _, name := range p.named() {
		_, there := p.held[clusters][name].message.(*clusterv3.Cluster)
		require.True(p.t, there && p.warm(name), "a route names %s, which is missing or has no endpoints yet", name)
	}
	owners := map[string]string{}
	for name, held := range p.held[p.table()] {
		vh, _ := held.message.(*routev3.VirtualHost)
		for _, domain := range vh.GetDomains() {
			require.True(p.t, owners[domain] == "" || p.rejects != nil, "%s and %s both have %s", name, owners[domain], domain)
			owners[domain] = name
		}
	}
}

// settle runs until nothing more happens, and returns what was received meanwhile as "kind +name -name".
func (p *proxy) settle() []string {
	p.received = nil
	for steps := 0; p.wake() || p.send() || p.receive() || p.stopWarming(); steps++ {
		require.Less(p.t, steps, 20_000, "the stream never settles")
	}
	var lines []string
	for _, u := range p.received {
		lines = append(lines, u.String())
	}
	return lines
}

func (p *proxy) status() Proxy {
	var status Proxy
	require.True(p.t, p.stream.describe(&status))
	return status
}
