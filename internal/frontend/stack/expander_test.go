package stack

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

var hashed = object.StackNamespace("team", "shop")

func stackOf(namespace, name, template string) *object.Object {
	return &object.Object{
		Ref:   object.Ref{Kind: object.Stack, Namespace: namespace, Name: name},
		Value: &v1beta1.Stack{Spec: v1beta1.StackSpec{Template: template, DisableMesh: true}},
	}
}

func namespaceOf(space string) *object.Object {
	return &object.Object{
		Ref:   object.Ref{Kind: object.Namespace, Name: hashed},
		Value: &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{SpaceLabel: space}}},
	}
}

type world map[object.Ref]*object.Object

func (w world) apply(changes []object.Change) {
	for _, c := range changes {
		delete(w, c.Ref)
		if c.Object != nil {
			w[c.Ref] = c.Object
		}
	}
}

func TestExpander(t *testing.T) {
	e, w := NewExpander(true), world{}
	add := func(objects ...*object.Object) { w.apply(e.Apply(object.Added(objects))) }
	shop, broken := stackOf("team", "shop", "routes: {web: {to: api}}"), stackOf("ops", "ops", "\n{{ end }}")
	web := object.Ref{Kind: object.RouteSet, Namespace: hashed, Name: "web"}

	add(shop, broken, namespaceOf("other"))
	assert.Nil(t, w[web])
	assert.False(t, e.MeshDisabled(hashed))
	assert.Equal(t, "stack-namespace", w[shop.Ref].Problems[0].Code)
	assert.Contains(t, w[broken.Ref].Problems[0].Cause, "line 2")

	add(namespaceOf("team"))
	assert.Empty(t, w[shop.Ref].Problems)
	assert.True(t, e.MeshDisabled(hashed))
	entry := w[web]
	set, ok := entry.Value.(*v1beta1.RouteSet)
	require.True(t, ok)
	assert.Empty(t, entry.Problems)
	assert.Equal(t, v1beta1.StackScoped{SpaceName: "team", StackName: "team:shop"}, set.Spec.StackScoped)

	explicit := &object.Object{Ref: web}
	add(explicit)
	assert.Same(t, explicit, w[web])
	w.apply(e.Apply([]object.Change{{Ref: web}}))
	assert.Same(t, entry, w[web])
	w.apply(e.Apply([]object.Change{{Ref: shop.Ref}}))
	assert.Nil(t, w[web])
	assert.False(t, e.MeshDisabled(hashed))
}

func TestOrderOfArrivalDoesNotMatter(t *testing.T) {
	pool := []*object.Object{namespaceOf("team"), namespaceOf("other"), {Ref: object.Ref{Kind: object.RouteSet, Namespace: hashed, Name: "a"}}}
	for i, template := range []string{"routes: {a: {to: s%d}}", "routes: {a: {to: s%d}, b: {}}", "{{%d"} {
		pool = append(pool, stackOf("team", "shop", fmt.Sprintf(template, i)), stackOf(hashed, hashed, fmt.Sprintf(template, 9)))
	}
	rapid.Check(t, func(t *rapid.T) {
		e, given, got, want := NewExpander(true), world{}, world{}, world{}
		for range rapid.IntRange(1, 10).Draw(t, "batches") {
			distinct := rapid.SliceOfDistinct(rapid.SampledFrom(pool), func(o *object.Object) object.Ref { return o.Ref })
			batch := object.Added(distinct.Draw(t, "batch"))
			for i := range batch {
				if rapid.Bool().Draw(t, "delete") {
					batch[i].Object = nil
				}
			}
			given.apply(batch)
			got.apply(e.Apply(batch))
		}
		fresh := NewExpander(true)
		want.apply(fresh.Apply(object.Added(slices.Collect(maps.Values(given)))))
		require.Equal(t, want, got)
		require.Equal(t, fresh.MeshDisabled(hashed), e.MeshDisabled(hashed))
	})
}
