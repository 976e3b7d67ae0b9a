package server

import (
	"context"
	"slices"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/internal/server/proxies"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/watch"
)

// HasServiceParent reports whether --service-parents would have an HTTPRoute or a GRPCRoute served.
func HasServiceParent(route *object.Object) bool {
	return slices.ContainsFunc(gatewayroute.Of(route.Value).Parents, gatewayroute.IsService)
}

// setUpIgnoredRoutes follows the routes that --service-parents would serve, if it is off.
func (s *server) setUpIgnoredRoutes() {
	if s.Cluster == nil || s.Cluster.ServiceParents {
		return
	}
	cluster := *s.Cluster
	cluster.Ignored = watch.NewQueue()
	s.Cluster = &cluster
	s.tasks = append(s.tasks, func(ctx context.Context) error {
		ignored := map[object.Ref]struct{}{}
		for {
			batch, err := cluster.Ignored.Next(ctx)
			if err != nil {
				return nil //nolint:nilerr // Being told to stop is no failure.
			}
			s.logIgnored(ignored, batch.Changes)
			if s.reporter != nil {
				s.reporter.ObserveIgnored(batch.Changes)
			}
		}
	})
}

// logIgnored brings the set of ignored routes up to date, and warns once if it has new members.
func (s *server) logIgnored(ignored map[object.Ref]struct{}, changes []object.Change) {
	var added []object.Ref
	for _, c := range changes {
		_, known := ignored[c.Ref]
		switch {
		case c.Object == nil || !HasServiceParent(c.Object):
			delete(ignored, c.Ref)
		case !known:
			ignored[c.Ref] = struct{}{}
			added = append(added, c.Ref)
		}
	}
	if len(added) > 0 {
		s.Log.Warn("ignoring routes whose parent is a Service; to serve them, "+proxies.ServeRoutesHint,
			"routes", len(ignored), "example", slices.MinFunc(added, object.Ref.Compare).String())
	}
}
