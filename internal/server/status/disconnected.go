package status

import (
	"iter"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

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

// disconnectedFinder is the leader's search for such pods. Only found and the Collector's methods are safe for concurrent use.
type disconnectedFinder struct {
	log *slog.Logger
	// patience is how long a sidecar may lack a stream. It covers a reconnection and the renewal that reports it.
	patience time.Duration
	// since is when each pod was first seen without a stream.
	since map[mesh.ID]time.Time
	// found is nil unless this replica leads.
	found atomic.Pointer[Disconnected]
}

// search compares the pods with the streams of the live replicas.
func (d *disconnectedFinder) search(now time.Time, pods iter.Seq[*mesh.Pod], replicas []peer) {
	// A replica of an older build, or with a full Lease, does not say which streams it has.
	if slices.ContainsFunc(replicas, func(p peer) bool { return p.report.Serving && len(p.report.Streams) == 0 }) {
		d.stop()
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

// stop forgets everything, as this replica no longer leads or cannot tell.
func (d *disconnectedFinder) stop() {
	d.since = nil
	d.found.Store(nil)
}

func hasStream(replicas []peer, pod mesh.ID) bool {
	nodeID := pod.Name + "." + pod.Namespace
	return slices.ContainsFunc(replicas, func(p peer) bool { return len(p.report.Streams) > 0 && p.report.Streams.mayHave(nodeID) })
}

func (d *disconnectedFinder) logChange(before, now *Disconnected) {
	if before == nil {
		before = &Disconnected{}
	}
	switch {
	case now.Count > before.Count:
		d.log.Warn("sidecars have no stream, so no change reaches them; see `xds status`", "pods", now.names(maxNames))
	case now.Count == 0 && before.Count > 0:
		d.log.Info("every sidecar has a stream again")
	}
}

func (d *Disconnected) names(limit int) string {
	var names []string
	for _, id := range d.Pods[:min(len(d.Pods), limit)] {
		names = append(names, id.String())
	}
	return some(names, d.Count)
}

var (
	disconnectedCount = prometheus.NewDesc("xds_disconnected_sidecars",
		"Injected pods whose running sidecar has no stream to any replica. Only the leader reports it.", nil, nil)
	disconnectedPod = prometheus.NewDesc("xds_disconnected_sidecar_info",
		"The first 100 of those pods.", []string{"pod_namespace", "pod_name"}, nil)
)

// Describe implements prometheus.Collector.
func (*disconnectedFinder) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- disconnectedCount
	descriptions <- disconnectedPod
}

// Collect implements prometheus.Collector.
func (d *disconnectedFinder) Collect(metrics chan<- prometheus.Metric) {
	found := d.found.Load()
	if found == nil {
		return
	}
	metrics <- prometheus.MustNewConstMetric(disconnectedCount, prometheus.GaugeValue, float64(found.Count))
	for _, pod := range found.Pods {
		metrics <- prometheus.MustNewConstMetric(disconnectedPod, prometheus.GaugeValue, 1, pod.Namespace, pod.Name)
	}
}
