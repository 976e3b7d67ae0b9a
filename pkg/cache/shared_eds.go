package cache

import (
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// SharedEDS is a set of clusters whose endpoints many proxies subscribe to. They share its names and most of its answer.
// Without it, the first sync of 1,000 proxies that hold 1,000 services takes 1.8 s of CPU rather than 1.2.
type SharedEDS struct {
	// Names is in order, and must not be changed.
	Names []unique.Handle[string]
	index map[string]int

	mu sync.Mutex
	// answer is as of the point in the endpoint log that has this total. The point itself would keep the log alive.
	answer *sharedAnswer
	total  int
}

type sharedAnswer struct {
	shared *row
	// placed has the clusters whose endpoints depend on where the caller runs.
	placed []string
}

// newSharedEDS takes clusters in name order.
func newSharedEDS(clusters []*Resource) *SharedEDS {
	r := &SharedEDS{index: make(map[string]int, len(clusters))}
	for _, c := range clusters {
		if HasAssignment(c.Name) {
			r.index[c.Name], r.Names = len(r.Names), append(r.Names, unique.Make(c.Name))
		}
	}
	return r
}

// HasAssignment reports whether a cluster gets its endpoints from the server.
func HasAssignment(cluster string) bool {
	backend, err := translate.ParseClusterName(cluster)
	return err == nil && backend.DNS == ""
}

// ResolvesByDNS reports whether a cluster finds its endpoints by DNS. It is quick for those that do not.
func ResolvesByDNS(cluster string) bool {
	return strings.Contains(cluster, "dns=") && !HasAssignment(cluster)
}

// Within reports whether some names, in any order, include all of the set's. If so it lists the others.
func (r *SharedEDS) Within(names []string) (others []string, all bool) {
	if len(names) < len(r.Names) {
		return nil, false
	}
	seen := make([]bool, len(r.Names))
	for _, name := range names {
		if i, found := r.index[name]; found {
			seen[i] = true
		} else {
			others = append(others, name)
		}
	}
	return others, !slices.Contains(seen, false)
}

// Assignments returns a caller's endpoints for each cluster of the set, ready to send.
func (r *SharedEDS) Assignments(s *Snapshot, caller mesh.Caller, f WireFormat) []Part {
	answer := r.answerAt(s)
	parts := answer.shared.appendPart(nil, 0, len(answer.shared.resources), f)
	for _, cluster := range answer.placed {
		parts = appendParts(parts, []*Resource{s.Assignment(cluster, caller).Resource}, f)
	}
	return parts
}

func (r *SharedEDS) answerAt(s *Snapshot) *sharedAnswer {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answer != nil && r.total == s.EndpointLog.total {
		return r.answer
	}
	r.answer, r.total = &sharedAnswer{}, s.EndpointLog.total
	shared := make([]*Resource, 0, len(r.Names))
	for _, name := range r.Names {
		if svc := s.services.Get(translate.ClusterService(name.Value())); svc != nil && svc.endpoints.Hinted() {
			r.answer.placed = append(r.answer.placed, name.Value())
		} else {
			shared = append(shared, s.Assignment(name.Value(), mesh.Caller{}).Resource)
		}
	}
	r.answer.shared = newRow(shared)
	return r.answer
}
