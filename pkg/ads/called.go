package ads

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
)

// Bounds on what is remembered. Forgetting costs a new proxy one wait for each host.
const (
	maxWorkloads   = 1 << 15
	maxCalledHosts = 1 << 10
)

// called remembers the hosts that each workload has called. Proxies that reconnect refill it after a restart.
type called struct {
	mu        sync.Mutex
	workloads *simplelru.LRU[string, map[mesh.ID]struct{}]
}

func newCalled() *called {
	workloads, _ := simplelru.NewLRU[string, map[mesh.ID]struct{}](maxWorkloads, nil) // It fails only for a size below 1.
	return &called{workloads: workloads}
}

// workloadOf leaves the revision out, so that a new one starts with the hosts of the old.
func workloadOf(c mesh.Caller) string { return c.Namespace + "/" + strings.Join(c.Services, ",") }

func (c *called) add(caller mesh.Caller, id mesh.ID) {
	if len(caller.Services) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts, found := c.workloads.Get(workloadOf(caller))
	if !found {
		hosts = map[mesh.ID]struct{}{}
		c.workloads.Add(workloadOf(caller), hosts)
	}
	if len(hosts) < maxCalledHosts {
		hosts[id] = struct{}{}
	}
}

// hosts lists what a workload has called, and forgets the hosts that are gone.
func (c *called) hosts(caller mesh.Caller, s *cache.Snapshot) []mesh.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts, _ := c.workloads.Get(workloadOf(caller))
	maps.DeleteFunc(hosts, func(id mesh.ID, _ struct{}) bool { return s.Host(id) == nil })
	return slices.Collect(maps.Keys(hosts))
}
