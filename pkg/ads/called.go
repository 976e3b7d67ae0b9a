package ads

import (
	"slices"
	"strings"
	"sync"
	"unique"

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
	workloads *simplelru.LRU[string, []unique.Handle[mesh.ID]]
}

func newCalled() *called {
	workloads, _ := simplelru.NewLRU[string, []unique.Handle[mesh.ID]](maxWorkloads, nil) // It fails only for a size below 1.
	return &called{workloads: workloads}
}

// workloadOf leaves the revision out, so that a new one starts with the hosts of the old.
func workloadOf(c mesh.Caller) string { return c.Namespace + "/" + strings.Join(c.Services, ",") }

func (c *called) add(caller mesh.Caller, id mesh.ID) {
	if len(caller.Services) == 0 {
		return
	}
	workload, host := workloadOf(caller), unique.Make(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if hosts, _ := c.workloads.Get(workload); len(hosts) < maxCalledHosts && !slices.Contains(hosts, host) {
		c.workloads.Add(workload, append(hosts, host))
	}
}

// hosts lists what a workload has called, and forgets the hosts that are gone.
func (c *called) hosts(caller mesh.Caller, s *cache.Snapshot) []mesh.ID {
	c.mu.Lock()
	defer c.mu.Unlock()
	hosts, found := c.workloads.Get(workloadOf(caller))
	hosts = slices.DeleteFunc(hosts, func(id unique.Handle[mesh.ID]) bool { return s.Host(id.Value()) == nil })
	if found {
		c.workloads.Add(workloadOf(caller), hosts)
	}
	ids := make([]mesh.ID, len(hosts))
	for i, id := range hosts {
		ids[i] = id.Value()
	}
	return ids
}
