package status

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

var web = mesh.ID{Namespace: "shop", Name: "web"}

func routeSet(id mesh.ID, generation int64) *object.Object {
	return &object.Object{Ref: routeSetRef(id), Value: &v1beta1.RouteSet{
		ObjectMeta: metav1.ObjectMeta{UID: "uid", Generation: generation}, Spec: v1beta1.RouteSetSpec{Routes: []v1beta1.RouteSpec{{}}},
	}}
}

func compile(objects ...*object.Object) *mesh.Model {
	return pipeline.Model(mesh.DefaultOptions(), false, objects)
}

func about(model *mesh.Model, id mesh.ID) question {
	return question{Token: math.MaxUint64, Host: id, Digest: digest(model, model.Host(id))}
}

func TestAReplicaIsBehindUntilItHasTheGenerationAndItsServices(t *testing.T) {
	service := &object.Object{
		Ref:   object.Ref{Kind: object.Service, Namespace: web.Namespace, Name: web.Name},
		Value: &corev1.Service{Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80}}}},
	}
	questions := []question{about(compile(routeSet(web, 2), service), web)}
	behind := func(model *mesh.Model) bool {
		w := ackReporter{proxies: selecting(func() []ads.Proxy { return nil })}
		return w.report(time.Now(), model, questions, false).Answers[0].Behind
	}
	assert.True(t, behind(nil))
	assert.True(t, behind(compile(service)))
	assert.True(t, behind(compile(routeSet(web, 1), service)))
	assert.True(t, behind(compile(routeSet(web, 2))))
	assert.False(t, behind(compile(routeSet(web, 2), service)))
}

func TestWhichProxiesHoldAnAnswerBack(t *testing.T) {
	model, asked := compile(routeSet(web, 1)), time.Unix(1e9, 0)
	var proxies []ads.Proxy
	w := ackReporter{proxies: selecting(func() []ads.Proxy { return proxies })}
	at := func(second int, connected ...ads.Proxy) []string {
		proxies = connected
		w.dirty.raise()
		return w.report(asked.Add(time.Duration(second)*time.Second), model, []question{about(model, web)}, false).Answers[0].Names
	}
	assert.Equal(t, []string{"p"}, at(0, ads.Proxy{ID: "p", Lagging: []mesh.ID{web}}, ads.Proxy{ID: "q", Lagging: []mesh.ID{{Name: "other"}}}))
	assert.Equal(t, []string{"p"}, at(4), "it may be moving to another replica")
	assert.Empty(t, at(5))

	starting := ads.Proxy{
		ID: "s", Starting: true, Connected: asked.Add(20 * time.Second), Types: []ads.TypeStatus{{Type: "clusters", Waiting: true}},
	}
	assert.Empty(t, at(21, starting), "a stream of newcomers must not block for ever")
	assert.Equal(t, []string{"s"}, at(25, starting))
	starting.Types = []ads.TypeStatus{{Type: "clusters"}}
	assert.Empty(t, at(30, starting), "it wants no routes")
}

func TestIdleProxiesAreNotPolled(t *testing.T) {
	model, looks, now := compile(routeSet(web, 1)), 0, time.Now()
	w := ackReporter{proxies: selecting(func() []ads.Proxy { looks++; return []ads.Proxy{{ID: "p", InSync: true}} })}
	for range 10 {
		now = now.Add(time.Minute)
		w.report(now, model, nil, true)
	}
	assert.Equal(t, 1, looks)
	w.dirty.raise()
	w.report(now, model, nil, false)
	assert.Equal(t, 1, looks, "nothing is pending, and no renewal is due")
	w.report(now, model, nil, true)
	assert.Equal(t, 2, looks)
}

func TestALeaseFitsWhateverTheMeshHolds(t *testing.T) {
	const count = 10_000
	worst := strings.Repeat(`"`, 2048)
	var objects []*object.Object
	var proxies []ads.Proxy
	for i := range count {
		id := mesh.ID{Namespace: strings.Repeat("n", 63), Name: fmt.Sprintf("w%062d", i/4)}
		objects = append(objects, routeSet(id, 1))
		proxies = append(proxies, ads.Proxy{ID: worst[:512], Lagging: []mesh.ID{id}, Rejected: map[mesh.ID]string{id: worst}})
	}
	model := compile(objects...)
	var questions []question
	for i := range maxQuestions {
		questions = append(questions, about(model, proxies[4*i].Lagging[0]))
	}
	w := ackReporter{proxies: selecting(func() []ads.Proxy { return proxies })}
	r := w.report(time.Now(), model, questions, true)
	r.Questions = questions
	require.NotEmpty(t, r.Answers[0].Rejection)
	require.Len(t, r.Rejected, maxRejected)
	require.NoError(t, validation.ValidateAnnotationsSize(r.annotations(w.proxyList())))
}

func TestACutListKeepsTheWorstAndSaysSo(t *testing.T) {
	proxies := make([]ads.Proxy, 10_000)
	for i := range proxies {
		proxies[i] = ads.Proxy{ID: fmt.Sprint("p", i), InSync: true}
	}
	proxies[9999] = ads.Proxy{ID: "last\x1b[2J", Lagging: []mesh.ID{web}, Rejected: map[mesh.ID]string{web: "too\nlarge"}}
	var replica Replica
	w := ackReporter{proxies: selecting(func() []ads.Proxy { return proxies })}
	w.look(time.Now(), nil)
	require.NoError(t, json.Unmarshal([]byte(w.proxyList()), &replica.ProxyList))
	assert.Equal(t, 9999, replica.InSync)
	assert.Equal(t, Rejected, replica.Proxies[0].State)

	var table bytes.Buffer
	require.NoError(t, WriteTable(&table, []Replica{replica}, time.Now()))
	assert.Contains(t, table.String(), fmt.Sprintf("is cut: %d of its 10000 proxies are left out", 10_000-len(replica.Proxies)))
	assert.Contains(t, table.String(), "rejected shop/web: too large")
	assert.NotContains(t, table.String(), "\x1b")
}

func TestClippedTextAtMostDoublesInJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
		limit := rapid.IntRange(3, 40).Draw(t, "limit")
		clipped := clip(text, limit)
		assert.True(t, utf8.ValidString(clipped))
		assert.LessOrEqual(t, len(clipped), limit)
		assert.LessOrEqual(t, len(encode(clipped)), 2*limit+len(`""`))
	})
}

func BenchmarkTestify(b *testing.B) {
	model := compile(routeSet(web, 1))
	proxies := make([]ads.Proxy, 10_000)
	for i := range proxies {
		proxies[i] = ads.Proxy{ID: fmt.Sprint("p", i), Lagging: []mesh.ID{web}}
	}
	w := ackReporter{proxies: selecting(func() []ads.Proxy { return proxies })}
	for b.Loop() {
		w.report(time.Now(), model, []question{about(model, web)}, true)
	}
}

// selecting stands in for ads.Server.Select.
func selecting(all func() []ads.Proxy) func(func(string) bool) []ads.Proxy {
	return func(wanted func(string) bool) []ads.Proxy {
		return slices.DeleteFunc(append([]ads.Proxy{}, all()...), func(p ads.Proxy) bool { return p.InSync && !wanted(p.ID) })
	}
}
