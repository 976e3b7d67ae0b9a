package pipeline

import (
	"context"
	"slices"
	"time"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/watch"
)

// Run applies each batch as soon as there is one, and hands the update to each observer in turn, until ctx ends.
// An observer delays the next batch, so it must be quick and must not block.
//
// An edit of several objects may arrive in parts and in any order. So an update that takes a destination from
// a host waits for the rest of the edit, and goes out as one with it.
func (p *Pipeline) Run(ctx context.Context, q *watch.Queue, observers ...func(Update)) {
	var published *mesh.Model
	for {
		first, err := q.Next(ctx)
		if err != nil {
			return
		}
		update := p.ApplyBatch(first)
		batches := []watch.Batch{first}
		end := time.Now().Add(first.Span)
		for published != nil && first.Pause > 0 && time.Now().Before(end) && update.losesDestination(published) {
			batch, ok := q.NextWithin(ctx, first.Pause)
			if !ok {
				break
			}
			update = update.then(p.ApplyBatch(batch))
			batches = append(batches, batch)
		}
		if ctx.Err() != nil {
			return
		}
		for _, observe := range observers {
			observe(update)
		}
		published = update.Snapshot.Model
		for _, batch := range batches {
			batch.Published()
		}
	}
}

// then joins an update and the one after it. The lists may repeat a name.
func (u Update) then(next Update) Update {
	return Update{
		Snapshot: next.Snapshot,
		Changes:  slices.Concat(u.Changes, next.Changes),
		Changed: mesh.Changed{
			Hosts:        slices.Concat(u.Changed.Hosts, next.Changed.Hosts),
			Services:     slices.Concat(u.Changed.Services, next.Changed.Services),
			Endpoints:    slices.Concat(u.Changed.Endpoints, next.Changed.Endpoints),
			Pods:         slices.Concat(u.Changed.Pods, next.Changed.Pods),
			Certificates: u.Changed.Certificates || next.Changed.Certificates,
		},
	}
}

// losesDestination reports whether a port of some host has more destinations that lead nowhere than in an earlier model.
// A service that loses its endpoints shows in its own host, whose last route leads to them.
func (u Update) losesDestination(earlier *mesh.Model) bool {
	before, after := newDeadEnds(earlier), newDeadEnds(u.Snapshot.Model)
	for _, id := range slices.Concat(u.Changed.Hosts, u.Changed.Endpoints) {
		was, is := earlier.Host(id), u.Snapshot.Model.Host(id)
		if was == nil || is == nil {
			continue
		}
		for _, port := range is.Ports {
			dead := after.count(port)
			if dead == 0 {
				continue
			}
			old := slices.IndexFunc(was.Ports, func(p mesh.HostPort) bool { return p.Number == port.Number })
			if old >= 0 && dead > before.count(was.Ports[old]) {
				return true
			}
		}
	}
	return false
}

// deadEnds finds the destinations of a model that do not resolve, or that have no endpoint of any health.
type deadEnds struct {
	model *mesh.Model
	empty map[subset]bool
}

type subset struct {
	service  mesh.ID
	port     uint16
	revision string
}

func newDeadEnds(model *mesh.Model) deadEnds { return deadEnds{model: model, empty: map[subset]bool{}} }

func (d deadEnds) count(port mesh.HostPort) (dead int) {
	for _, route := range port.Routes {
		for _, share := range route.Shares {
			if share.Unresolved != "" || share.DNS == "" && d.isEmpty(subset{share.Service, share.Port, share.Revision}) {
				dead++
			}
		}
	}
	return dead
}

func (d deadEnds) isEmpty(s subset) bool {
	empty, known := d.empty[s]
	if !known {
		endpoints := d.model.Endpoints(s.service)
		empty = endpoints == nil || len(endpoints.Of(mesh.Backend{Port: s.port, Revision: s.revision})) == 0
		d.empty[s] = empty
	}
	return empty
}
