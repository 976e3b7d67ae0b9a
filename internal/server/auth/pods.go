package auth

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/routeset/xds/internal/index"
	"github.com/routeset/xds/pkg/mesh"
)

// podWait is how long a proxy may be ahead of the watch that reports its Pod.
const podWait = 10 * time.Second

// Pods tells each stream when its Pod becomes another caller. It is safe for concurrent use.
type Pods struct {
	mu    sync.Mutex
	model *mesh.Model
	zones map[string]string
	// lastID is that of the newest follower.
	lastID      uint64
	byPod       *index.Index[*follower, mesh.ID]
	byNamespace *index.Index[*follower, string]
	byNode      *index.Index[*follower, string]
}

// follower is one stream's view of its Pod. It is dropped at the first change.
type follower struct {
	id    uint64
	proof *proof
	// found is false if the model had no such Pod.
	found  bool
	caller mesh.Caller
	stale  chan struct{}
}

func (f *follower) compare(other *follower) int { return cmp.Compare(f.id, other.id) }

// NewPods returns Pods that know none until Observe.
func NewPods() *Pods {
	return &Pods{
		model:       &mesh.Model{},
		zones:       map[string]string{},
		byPod:       index.New((*follower).compare, mesh.ID.Compare),
		byNamespace: index.New((*follower).compare, cmp.Compare[string]),
		byNode:      index.New((*follower).compare, cmp.Compare[string]),
	}
}

// Observe takes in a new model. A Pod costs its own streams, and a Service one selector match for each stream of its namespace.
func (p *Pods) Observe(model *mesh.Model, changed mesh.Changed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.model = model
	for _, id := range changed.Pods {
		for _, f := range slices.Collect(p.byPod.Readers(id)) {
			p.recheck(f)
		}
	}
	// Every stream that is left has its Pod in the model.
	for _, id := range changed.Services {
		service := model.Service(id)
		for _, f := range slices.Collect(p.byNamespace.Readers(id.Namespace)) {
			if slices.Contains(f.caller.Services, id.Name) || service != nil && service.Selects(model.Pod(f.proof.pod)) {
				p.recheck(f)
			}
		}
	}
}

// setZone records a Node's zone, which is empty if it has none.
func (p *Pods) setZone(node, zone string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.zones[node] == zone {
		return
	}
	p.zones[node] = zone
	if zone == "" {
		delete(p.zones, node)
	}
	for _, f := range slices.Collect(p.byNode.Readers(node)) {
		p.recheck(f)
	}
}

// follow says who a token's Pod is, and closes stale when that changes before ctx ends.
func (p *Pods) follow(ctx context.Context, pr *proof) (caller mesh.Caller, stale <-chan struct{}, err error) {
	patience, cancel := context.WithTimeout(ctx, podWait)
	defer cancel()
	for {
		f := p.add(pr)
		if f.found {
			context.AfterFunc(ctx, func() { p.remove(f) })
			return f.caller, f.stale, nil
		}
		select {
		case <-f.stale:
		case <-patience.Done():
			p.remove(f)
			gone := status.Errorf(codes.PermissionDenied, "the token's Pod %s is gone, or in a namespace that this server does not watch", pr.pod)
			return caller, nil, cmp.Or(ctx.Err(), gone)
		}
	}
}

func (p *Pods) add(pr *proof) *follower {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastID++
	f := &follower{id: p.lastID, proof: pr, stale: make(chan struct{})}
	p.byPod.Set(f, pr.pod)
	f.caller, f.found = p.resolve(pr)
	if f.found {
		p.byNamespace.Set(f, pr.pod.Namespace)
		p.byNode.Set(f, f.caller.Node)
	}
	return f
}

func (p *Pods) remove(f *follower) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop(f)
}

// The methods below need the lock.

func (p *Pods) resolve(pr *proof) (caller mesh.Caller, found bool) {
	pod := p.model.Pod(pr.pod)
	if pod == nil || pod.UID != pr.podUID {
		return caller, false
	}
	caller = p.model.Caller(pod)
	caller.Zone = cmp.Or(caller.Zone, p.zones[pod.Node])
	return caller, true
}

// recheck drops a follower whose caller has changed, so it cannot be called in a loop over an index.
func (p *Pods) recheck(f *follower) {
	if caller, _ := p.resolve(f.proof); !reflect.DeepEqual(caller, f.caller) {
		p.drop(f)
		close(f.stale)
	}
}

func (p *Pods) drop(f *follower) {
	p.byPod.Delete(f)
	p.byNamespace.Delete(f)
	p.byNode.Delete(f)
}
