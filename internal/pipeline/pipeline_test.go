package pipeline

import (
	"flag"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/internal/testing/meshgen"
	"github.com/routeset/xds/internal/testing/validate"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/translate"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var front = &translate.Proxy{
	Caller:  mesh.Caller{Namespace: "shop", Services: []string{"front"}, Revision: "v1", Zone: "east"},
	Profile: translate.Profile{Listen: node.DefaultListen, Delta: true, CapturePort: 15006},
}

var audiences = []*translate.Proxy{
	front,
	{Caller: mesh.Caller{Namespace: "ops"}, Profile: translate.Profile{Role: node.GRPC}},
	{Profile: translate.Profile{Role: node.Gateway, Gateway: mesh.DefaultGateway, Listen: node.DefaultListen}},
}

// contents is every byte that the audiences could be sent, and every diagnostic.
func contents(s *cache.Snapshot) map[string]string {
	all := map[string]string{"diagnostics": fmt.Sprint(s.Model.Diagnostics())}
	for i, p := range audiences {
		for _, section := range s.Dump(p, slices.Collect(s.Hosts())).Sections() {
			for _, r := range section.Resources {
				all[fmt.Sprint(i, section.Name, r.Name)] = string(r.Delta)
			}
		}
	}
	return all
}

func TestIncrementalEqualsFromScratch(t *testing.T) {
	options := mesh.DefaultOptions()
	options.ExternalNames, options.ServiceRanges = true, []netip.Prefix{netip.MustParsePrefix("10.96.0.0/16")}
	options.Gateway = mesh.GatewayOptions{Domain: "example", Grants: []mesh.Grant{{Namespace: "*", Domain: "*.example"}}}
	rapid.Check(t, func(t *rapid.T) {
		p, objects := New(options, false), map[object.Ref]*object.Object{}
		var snapshot *cache.Snapshot
		for range 18 {
			batch := meshgen.Batch(t)
			for _, c := range batch {
				objects[c.Ref] = c.Object
				if c.Object == nil {
					delete(objects, c.Ref)
				}
			}
			earlier := snapshot
			var before map[string]string
			if earlier != nil {
				before = contents(earlier)
			}
			snapshot = p.Apply(batch, time.Now()).Snapshot
			scratch := Model(options, false, slices.Collect(maps.Values(objects)))
			require.Equal(t, contents(cache.Of(scratch)), contents(snapshot))
			for ref := range objects {
				require.Equal(t, scratch.Parents(ref), snapshot.Model.Parents(ref))
				for _, parent := range scratch.Parents(ref) {
					require.NotEmpty(t, parent.Reason, "%s has no verdict", ref)
				}
			}
			// The analyses must cope with whatever compiles.
			require.Equal(t, lint.All(scratch), lint.All(snapshot.Model))
			if earlier != nil {
				require.Equal(t, before, contents(earlier), "a published snapshot changed")
			}
		}
		for _, p := range audiences {
			require.NoError(t, validate.Dump(snapshot.Dump(p, slices.Collect(snapshot.Hosts()))))
		}
	})
}

// services makes n services, ten a namespace, each with five endpoints and three rules.
func services(t testing.TB, n int) []*object.Object {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, `---
{apiVersion: v1, kind: Service, metadata: {name: s%[1]d, namespace: n%[2]d}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: s%[1]d, namespace: n%[2]d,
 labels: {kubernetes.io/service-name: s%[1]d}},
 addressType: IPv4, ports: [{name: http, port: 80}],
 endpoints: [
   {addresses: [192.0.2.1]}, {addresses: [192.0.2.2]}, {addresses: [192.0.2.3]}, {addresses: [192.0.2.4]}, {addresses: [192.0.2.5]}]}
---
{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, metadata: {name: s%[1]d, namespace: n%[2]d}, spec: {routes: [
  {matches: [{headers: {x-canary: {exact: "1"}}}], to: [{service: s%[3]d}]},
  {matches: [{path: {prefix: /api}}], retry: {attempts: 3}, timeoutMillis: 2000},
  {to: [{service: s%[1]d}, {service: s%[3]d, weight: 10}]}]}}
`, i%10, i/10, (i+1)%10)
	}
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(text.String())})
	require.NoError(t, err)
	require.Empty(t, findings)
	return objects
}

// withWeight returns the change that sets the weight of a RouteSet's split.
func withWeight(o *object.Object, weight int64) []object.Change {
	edited, routes := *o, o.Value.(*v1beta1.RouteSet).DeepCopy()
	routes.Spec.Routes[2].To[1].Weight, edited.Value = &weight, routes
	return object.Added([]*object.Object{&edited})
}

func routeSets(objects []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return o.Kind != object.RouteSet })
}

func TestAChangeTouchesOnlyWhatReadsIt(t *testing.T) {
	objects, p := services(t, 30), New(mesh.DefaultOptions(), false)
	first := p.Apply(object.Added(objects), time.Now()).Snapshot
	edited := routeSets(objects)[0]

	update := p.Apply(withWeight(edited, 20), time.Now())
	id := mesh.ID{Namespace: edited.Namespace, Name: edited.Name}
	assert.Equal(t, mesh.Changed{Hosts: []mesh.ID{id}}, update.Changed)
	assert.Equal(t, []mesh.ID{id}, slices.Collect(update.Snapshot.HostLog.Since(first.HostLog)))

	others := slices.DeleteFunc(objects, func(o *object.Object) bool { return o == edited })
	again := p.Apply(append(object.Added(others), withWeight(edited, 20)...), time.Now())
	assert.Same(t, update.Snapshot.HostLog, again.Snapshot.HostLog, "objects that say the same again change nothing")
	assert.Same(t, first.EndpointLog, again.Snapshot.EndpointLog)
	assert.Same(t, first.ListenerLog, again.Snapshot.ListenerLog)
}

// BenchmarkRouteSetChange runs from a changed object to its encoded virtual host.
func BenchmarkRouteSetChange(b *testing.B) {
	for _, n := range []int{100, 10_000} {
		b.Run(fmt.Sprint(n, "services"), func(b *testing.B) {
			objects, p := services(b, n), New(mesh.DefaultOptions(), false)
			p.Apply(object.Added(objects), time.Now())
			sets, i := routeSets(objects), 0
			for b.Loop() {
				o := sets[i%n]
				update := p.Apply(withWeight(o, int64(11+i/n%80)), time.Time{})
				if update.Snapshot.Host(mesh.ID{Namespace: o.Namespace, Name: o.Name}).For(front) == nil {
					b.Fatal("the host is gone")
				}
				i++
			}
		})
	}
}
