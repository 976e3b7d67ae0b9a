package debug

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// Register adds the gauges about the mesh. They are worked out when scraped, so a change costs them nothing.
func (e *Endpoint) Register(registry prometheus.Registerer) {
	gauge := func(name, help string, count func(*cache.Snapshot) int) {
		promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if s := e.Server.Snapshot(); s != nil {
				return float64(count(s))
			}
			return 0
		})
	}
	gauge("xds_hosts", "Hosts that are served.", (*cache.Snapshot).HostCount)
	gauge("xds_stale", "1 while the server is out of touch with the API server.", func(*cache.Snapshot) int {
		if e.Stale() {
			return 1
		}
		return 0
	})
	gauge("xds_hosts_with_errors", "Hosts that have a diagnostic of the level error.", func(s *cache.Snapshot) (n int) {
		for h := range s.Model.Hosts() {
			n += min(len(h.Diagnostics), 1)
		}
		return n
	})
	const invalidHelp = "Invalid objects, stored or in refused files. A file that does not parse counts as one."
	gauge("xds_invalid_objects", invalidHelp, func(s *cache.Snapshot) int {
		return countSubjects(append(s.Model.Invalid(), e.Refused()...))
	})
}

// countSubjects counts the objects that some findings are about, and the files where they name no object.
func countSubjects(all []diag.Diagnostic) int {
	subjects := map[object.Ref]bool{}
	for _, d := range all {
		if d.Object.Kind == "" {
			d.Object.Name = d.File
		}
		subjects[d.Object] = true
	}
	return len(subjects)
}
