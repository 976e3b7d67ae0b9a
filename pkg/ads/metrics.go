package ads

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	streams                   *prometheus.GaugeVec
	pushes, bytes, rejections [kinds]prometheus.Counter
	convergence               prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	with := promauto.With(registry)
	byKind := func(name, help string) (counters [kinds]prometheus.Counter) {
		vector := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"type"})
		for k := range kinds {
			counters[k] = vector.WithLabelValues(k.String())
		}
		return counters
	}
	m := &metrics{
		streams:    with.NewGaugeVec(prometheus.GaugeOpts{Name: "xds_streams", Help: "Open ADS streams."}, []string{"protocol"}),
		pushes:     byKind("xds_pushes_total", "Responses sent."),
		bytes:      byKind("xds_pushed_bytes_total", "Bytes of the responses sent."),
		rejections: byKind("xds_rejections_total", "Responses that a client rejected."),
		convergence: with.NewHistogram(prometheus.HistogramOpts{
			Name: "xds_change_to_ack_seconds", Help: "Time from seeing an object change to a client acknowledging it.",
			Buckets: prometheus.ExponentialBuckets(0.001, 2, 17),
		}),
	}
	m.streams.WithLabelValues(protocolName(true))
	m.streams.WithLabelValues(protocolName(false))
	return m
}

func protocolName(delta bool) string {
	if delta {
		return "delta"
	}
	return "sotw"
}
