package proxies

import (
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/routeset/xds/internal/server/compact"
	"github.com/routeset/xds/pkg/mesh"
)

// maxDisconnected bounds the pods that a Lease and the metrics name.
const maxDisconnected = 100

// Disconnected is the injected pods whose running sidecar has no stream to any replica.
type Disconnected struct {
	Count int `json:"count"`
	// Pods has the first of them by name.
	Pods []mesh.ID `json:"pods,omitempty"`
}

// DisconnectedFinder is the leader's search for such pods. Only Found and the Collector's methods are safe for concurrent use.
type DisconnectedFinder struct {
	log *slog.Logger
	// patience is how long a sidecar may lack a stream. It covers a reconnection and the renewal that reports it.
	patience time.Duration
	// since is when each pod was first seen without a stream.
	since map[mesh.ID]time.Time
	// found is nil unless this replica leads.
	found atomic.Pointer[Disconnected]
}

// NewDisconnectedFinder returns a finder that reports a sidecar once it has lacked a stream for as long as patience.
func NewDisconnectedFinder(log *slog.Logger, patience time.Duration) *DisconnectedFinder {
	return &DisconnectedFinder{log: log, patience: patience}
}

// Found is the result of the last Search. It is nil after Stop, or if that search could not tell.
func (d *DisconnectedFinder) Found() *Disconnected { return d.found.Load() }

// Search compares the pods with the streams of each live replica that has any.
func (d *DisconnectedFinder) Search(now time.Time, pods iter.Seq[*mesh.Pod], replicas []BloomFilter) {
	// A replica of an older build, or with a full Lease, does not say which streams it has.
	if slices.ContainsFunc(replicas, func(streams BloomFilter) bool { return len(streams) == 0 }) {
		d.Stop()
		return
	}
	since, found := map[mesh.ID]time.Time{}, &Disconnected{}
	for pod := range pods {
		if !pod.Sidecar || hasStream(replicas, pod.ID) {
			continue
		}
		first, known := d.since[pod.ID]
		if !known {
			first = now
		}
		since[pod.ID] = first
		if now.Sub(first) < d.patience {
			continue
		}
		found.Count++
		if len(found.Pods) < maxDisconnected {
			found.Pods = append(found.Pods, pod.ID)
		}
	}
	d.since = since
	d.logChange(d.found.Swap(found), found)
}

// Stop forgets everything, as this replica no longer leads or cannot tell.
func (d *DisconnectedFinder) Stop() {
	d.since = nil
	d.found.Store(nil)
}

func hasStream(replicas []BloomFilter, pod mesh.ID) bool {
	nodeID := pod.Name + "." + pod.Namespace
	return slices.ContainsFunc(replicas, func(streams BloomFilter) bool { return streams.mayHave(nodeID) })
}

func (d *DisconnectedFinder) logChange(before, now *Disconnected) {
	if before == nil {
		before = &Disconnected{}
	}
	switch {
	case now.Count > before.Count:
		d.log.Warn("sidecars have no stream, so no change reaches them; see `xds status`", "pods", now.names(MaxNames))
	case now.Count == 0 && before.Count > 0:
		d.log.Info("every sidecar has a stream again")
	}
}

func (d *Disconnected) names(limit int) string {
	var names []string
	for _, id := range d.Pods[:min(len(d.Pods), limit)] {
		names = append(names, id.String())
	}
	return compact.List(names, d.Count)
}

var (
	disconnectedCount = prometheus.NewDesc("xds_disconnected_sidecars",
		"Injected pods whose running sidecar has no stream to any replica. Only the leader reports it.", nil, nil)
	disconnectedPod = prometheus.NewDesc("xds_disconnected_sidecar_info",
		"The first 100 of those pods.", []string{"pod_namespace", "pod_name"}, nil)
)

// Describe implements prometheus.Collector.
func (*DisconnectedFinder) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- disconnectedCount
	descriptions <- disconnectedPod
}

// Collect implements prometheus.Collector.
func (d *DisconnectedFinder) Collect(metrics chan<- prometheus.Metric) {
	found := d.found.Load()
	if found == nil {
		return
	}
	metrics <- prometheus.MustNewConstMetric(disconnectedCount, prometheus.GaugeValue, float64(found.Count))
	for _, pod := range found.Pods {
		metrics <- prometheus.MustNewConstMetric(disconnectedPod, prometheus.GaugeValue, 1, pod.Namespace, pod.Name)
	}
}
