package status

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/pkg/ads"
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

func TestReportHasEveryStreamEvenIfTheListIsCut(t *testing.T) {
	ids := nodeIDs("web", 5_000)
	w := ackReporter{proxies: func(wanted func(string) bool) []ads.Proxy {
		all := []ads.Proxy{{ID: "lagging.shop"}}
		for _, id := range ids {
			if wanted(id) {
				all = append(all, ads.Proxy{ID: id, InSync: true})
			}
		}
		return all
	}}
	streams := w.report(time.Now(), &mesh.Model{}, nil, true).Streams
	assert.False(t, slices.ContainsFunc(append(ids, "lagging.shop"), func(id string) bool { return !streams.mayHave(id) }))
}

func TestDisconnectedSidecars(t *testing.T) {
	pod := func(name string, sidecar bool) *mesh.Pod {
		return &mesh.Pod{ID: mesh.ID{Namespace: "shop", Name: name}, PodFacts: &object.PodFacts{Sidecar: sidecar}}
	}
	serving := func(ids ...string) peer { return peer{report: report{Serving: true, Streams: newBloomFilter(ids)}} }
	pods := []*mesh.Pod{pod("a", true), pod("b", true), pod("lost", true), pod("plain", false)}
	var log strings.Builder
	finder, now := disconnectedFinder{log: slog.New(slog.NewTextHandler(&log, nil)), patience: 15 * time.Second}, time.Now()
	after := func(pause time.Duration, replicas ...peer) *Disconnected {
		now = now.Add(pause)
		finder.search(now, slices.Values(pods), replicas)
		return finder.found.Load()
	}

	assert.Zero(t, after(0, serving("a.shop")).Count, "a sidecar has time to connect")
	assert.Equal(t, &Disconnected{1, []mesh.ID{pods[2].ID}}, after(time.Minute, serving("a.shop"), serving("b.shop"), peer{}))
	assert.Contains(t, log.String(), "shop/lost")
	assert.Equal(t, 1, after(time.Second, serving("a.shop")).Count, "b has only just lost its replica")
	assert.Nil(t, after(time.Minute, serving("a.shop"), peer{report: report{Serving: true}}), "an older replica may have the others")

	for i := range 2 * maxDisconnected {
		pods = append(pods, pod(fmt.Sprint("many-", i), true))
	}
	after(0, peer{})
	found := after(time.Minute, peer{})
	require.Len(t, found.Pods, maxDisconnected)
	assert.Equal(t, 2*maxDisconnected+3, found.Count)
}
