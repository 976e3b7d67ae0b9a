package proxies

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/routeset/xds/internal/server/compact"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

func nodeIDs(prefix string, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s-%d.shop", prefix, i)
	}
	return ids
}

func TestBloomFilter(t *testing.T) {
	for _, size := range []int{0, 1, 20, 1_000, 16_000} {
		present := nodeIDs("web", size)
		filter := newBloomFilter(present)
		assert.False(t, slices.ContainsFunc(present, func(id string) bool { return !filter.mayHave(id) }), size)
		mistaken := slices.DeleteFunc(nodeIDs("other", 100_000), func(id string) bool { return !filter.mayHave(id) })
		assert.Less(t, len(mistaken), 10, size)
	}
	assert.Len(t, newBloomFilter(nodeIDs("web", 100_000)), maxBloomBytes)
}

func TestOnlyAFilterFitsTheStreamsOfALargeReplicaInALease(t *testing.T) {
	ids := make([]string, 10_000)
	for i := range ids {
		ids[i] = fmt.Sprintf("web-5d8f7c9b64-%05d.shop", i)
	}
	assert.Len(t, compact.JSON(newBloomFilter(ids)), 40_002)
	assert.Len(t, compact.JSON(ids), 280_001)
	assert.Error(t, validation.ValidateAnnotationsSize(map[string]string{"streams": compact.JSON(ids)}))
}

func TestDisconnectedSidecars(t *testing.T) {
	pod := func(name string, sidecar bool) *mesh.Pod {
		return &mesh.Pod{ID: mesh.ID{Namespace: "shop", Name: name}, PodFacts: &object.PodFacts{Sidecar: sidecar}}
	}
	serving := func(ids ...string) BloomFilter { return newBloomFilter(ids) }
	pods := []*mesh.Pod{pod("a", true), pod("b", true), pod("lost", true), pod("plain", false)}
	var log strings.Builder
	finder, now := NewDisconnectedFinder(slog.New(slog.NewTextHandler(&log, nil)), 15*time.Second), time.Now()
	after := func(pause time.Duration, replicas ...BloomFilter) *Disconnected {
		now = now.Add(pause)
		finder.Search(now, slices.Values(pods), replicas)
		return finder.Found()
	}

	assert.Zero(t, after(0, serving("a.shop")).Count, "a sidecar has time to connect")
	assert.Equal(t, &Disconnected{1, []mesh.ID{pods[2].ID}}, after(time.Minute, serving("a.shop"), serving("b.shop"), serving()))
	assert.Contains(t, log.String(), "shop/lost")
	assert.Equal(t, 1, after(time.Second, serving("a.shop")).Count, "b has only just lost its replica")
	assert.Nil(t, after(time.Minute, serving("a.shop"), nil), "an older replica may have the others")

	for i := range 2 * maxDisconnected {
		pods = append(pods, pod(fmt.Sprint("many-", i), true))
	}
	after(0)
	found := after(time.Minute)
	require.Len(t, found.Pods, maxDisconnected)
	assert.Equal(t, 2*maxDisconnected+3, found.Count)
}
