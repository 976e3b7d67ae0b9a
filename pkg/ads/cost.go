package ads

import (
	"slices"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

// What a proxy that can ask for hosts is sent unasked, in the units of mesh.Host.Cost.
const (
	// FullMeshCost is the most that a mesh may cost and be sent in full to a proxy that left the choice to the server.
	FullMeshCost = 10_000
	// heavyCost is the most that a host may cost and stay with a proxy that got it only as part of the full mesh.
	heavyCost = 1000
)

func isSmall(s *cache.Snapshot) bool { return s.Cost <= FullMeshCost }

// dropHeavy turns the moves towards heavy hosts that the proxy has never called into removals, and lists those hosts.
// The proxy asks for one when it needs it.
func (e *envoy) dropHeavy(moves []move, called []mesh.ID, target *cache.Snapshot) (kept []move, dropped []mesh.ID) {
	kept = moves[:0]
	for _, m := range moves {
		id := m.id()
		host := target.Host(id)
		if host != nil && host.Cost() > heavyCost && !slices.Contains(called, id) && !e.scope.wasCalled(host.Model) {
			m.want = nil
			dropped = append(dropped, id)
		}
		if m != (move{}) {
			kept = append(kept, m)
		}
	}
	return kept, dropped
}
