package mesh_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// forward is the object of a second front end. It sends all requests for a host to one service of its namespace.
type forward struct {
	corev1.ConfigMap
	host    mesh.ID
	to      string
	domains []string
	// needs names a service without which the rule is invalid.
	needs string
}

func (f forward) named(name string) *object.Object {
	f.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: name}
	return &object.Object{Ref: object.Ref{Kind: "Forward", Namespace: "shop", Name: name}, Value: &f}
}

type forwards struct{}

func (forwards) Lowers(kind object.Kind) bool { return kind == "Forward" }

func (forwards) Declare(o *object.Object) []mesh.Declaration {
	f := o.Value.(*forward)
	return []mesh.Declaration{{Host: f.host, RulesField: "to", Domains: f.domains, DomainsField: "domains"}}
}

func (forwards) Lower(claims []*mesh.Claim, r *mesh.Resolver) []mesh.LoweredRule {
	o := claims[0].Object
	f, origin := o.Value.(*forward), mesh.Origin{Object: o.Ref, Field: "to"}
	if f.needs != "" && r.Service(shop(f.needs)) == nil {
		r.Report(mesh.Origin{Object: o.Ref, Field: "needs"}, mesh.Failure{Code: "unmet", Cause: "there is no " + f.needs})
		return []mesh.LoweredRule{{Rule: mesh.InvalidRule(origin, []mesh.Match{{}})}}
	}
	return []mesh.LoweredRule{{
		Rule: &mesh.Rule{Origin: origin, Matches: []mesh.Match{{}}},
		To:   []mesh.WeightedDestination{{Destination: mesh.Destination{Service: shop(f.to), Origin: origin}, Fraction: 1}},
	}}
}

var bothFrontEnds = []mesh.FrontEnd{routeset.FrontEnd{}, forwards{}}

func serviceObject(t require.TestingT, name string) *object.Object {
	return gatewayObjects(t, gatewayYAML("Service", "shop/"+name, "", "ports: [{name: http, port: 80}]"))[0]
}

func TestAFrontEndsHostFollowsWhatItRead(t *testing.T) {
	compiler := mesh.NewCompiler(mesh.DefaultOptions(), bothFrontEnds)
	add := func(o *object.Object) (*mesh.Model, mesh.Changed) {
		return compiler.Apply(object.Added([]*object.Object{o}))
	}
	o := forward{host: shop("web"), to: "a", needs: "b"}.named("route")

	m, _ := add(o)
	assert.Equal(t, []string{"unmet route needs"}, findings(m))
	assert.True(t, m.Host(shop("web")).OwnsRules())
	assert.Same(t, o, m.Object(m.Host(shop("web")).RulesFrom), "the object has another name than its host")

	m, _ = add(serviceObject(t, "b"))
	assert.Equal(t, []string{"unknown-service route to"}, findings(m))
	assert.Equal(t, map[int]mesh.ID{0: shop("a")}, m.Host(shop("web")).MissingServices)

	m, _ = add(serviceObject(t, "a"))
	assert.Empty(t, findings(m))
	assert.Equal(t, []string{"shop/a:80  100%"}, split(m, shop("web")))

	_, changed := add(serviceObject(t, "c"))
	assert.Equal(t, []mesh.ID{shop("c")}, changed.Hosts)

	m, _ = compiler.Apply([]object.Change{{Ref: o.Ref}})
	assert.Nil(t, m.Host(shop("web")))
	assert.Nil(t, m.Object(o.Ref))
}

func TestTheEarlierFrontEndHasAHost(t *testing.T) {
	routeSet := gatewayObjects(t, gatewayYAML("RouteSet", "shop/web", "", "routes: [{respond: {status: 200}}]"))[0]
	objects := []*object.Object{forward{host: shop("web"), to: "a"}.named("first"), routeSet}
	m := mesh.Compile(mesh.DefaultOptions(), bothFrontEnds, objects)
	assert.Equal(t, routeSet.Ref, m.Host(shop("web")).RulesFrom)
	assert.Equal(t, []string{"name-claimed first to"}, findings(m))
}

func TestDeclarationsFollowChanges(t *testing.T) {
	pool := []*object.Object{serviceObject(t, "a"), serviceObject(t, "b")}
	pool = append(pool, gatewayObjects(t, gatewayYAML("RouteSet", "shop/a", "shop.test", "routes: [{}]")+
		gatewayYAML("Service", "shop/b", "", "type: ExternalName, externalName: a.shop.svc"))...)
	for _, name := range []string{"a", "x", "y"} {
		for _, host := range []mesh.ID{shop("a"), shop("b"), shop("x"), {Name: "x.example.com"}} {
			pool = append(pool,
				forward{host: host, to: "b", domains: []string{"shop.test"}}.named(name), forward{host: host, to: "a", needs: "b"}.named(name))
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		compiler, held := mesh.NewCompiler(gatewayOptions(), bothFrontEnds), map[object.Ref]*object.Object{}
		for range 20 {
			var changes []object.Change
			for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(pool)-1), 1, 3).Draw(t, "objects") {
				change := object.Change{Ref: pool[i].Ref, Object: pool[i]}
				held[change.Ref] = pool[i]
				if rapid.IntRange(0, 3).Draw(t, "keep") == 0 {
					change.Object = nil
					delete(held, change.Ref)
				}
				changes = append(changes, change)
			}
			got, _ := compiler.Apply(changes)
			want := mesh.Compile(gatewayOptions(), bothFrontEnds, slices.Collect(maps.Values(held)))
			require.Equal(t, slices.Collect(want.Hosts()), slices.Collect(got.Hosts()))
			for h := range got.Hosts() {
				require.Same(t, held[h.RulesFrom], got.Object(h.RulesFrom))
			}
		}
	})
}
