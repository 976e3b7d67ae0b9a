package cache

import (
	"iter"
	"sync"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// Whole is every host as some proxies see it, in order, with each cluster that they name.
type Whole struct {
	Bundles  []*Bundle
	Clusters []*Resource
}

// wholes keeps the Whole of each class of proxies, for as long as no host changes.
type wholes struct {
	mu sync.Mutex
	// all stands for every host at once: it has all their conditions on the caller. It is nil until first used.
	all     *mesh.Host
	byClass map[class]func() *Whole
}

// class is a set of proxies that are in one audience for every host.
type class struct {
	translate.Audience
	namespace string
}

// maxWholeBundles bounds the memory of wholes, at about 16 bytes each.
const maxWholeBundles = 1 << 19

// Whole returns the whole mesh as a proxy sees it.
func (s *Snapshot) Whole(p *translate.Proxy) *Whole {
	w := s.wholes
	w.mu.Lock()
	if w.all == nil {
		w.all = &mesh.Host{Routing: mesh.Routing{Sources: s.sources()}}
	}
	key := class{p.Audience(w.all), p.Caller.Namespace}
	build := w.byClass[key]
	if build == nil {
		if w.byClass == nil || len(w.byClass)*s.HostCount() >= maxWholeBundles {
			w.byClass = map[class]func() *Whole{}
		}
		build = sync.OnceValue(func() *Whole { return Gather(s.Hosts(), p) })
		w.byClass[key] = build
	}
	w.mu.Unlock()
	return build()
}

func (s *Snapshot) sources() []mesh.Source {
	var all []mesh.Source
	seen := map[mesh.Source]bool{}
	for h := range s.Hosts() {
		for _, source := range h.Model.Sources {
			if !seen[source] {
				seen[source], all = true, append(all, source)
			}
		}
	}
	return all
}

// Gather is some hosts as a proxy sees them.
func Gather(hosts iter.Seq[*Host], p *translate.Proxy) *Whole {
	w, seen := &Whole{}, map[*Resource]bool{}
	for h := range hosts {
		b := h.For(p)
		w.Bundles = append(w.Bundles, b)
		for _, c := range b.Clusters {
			if !seen[c] {
				seen[c], w.Clusters = true, append(w.Clusters, c)
			}
		}
	}
	return w
}
