// Package address keeps the Services that give each RouteSet that is a host of its own a cluster IP and a name in DNS.
package address

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/routeset/xds/internal/kube"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

const (
	// retryTime is how long a write may take to show in the watch before it is tried again.
	retryTime = 5 * time.Second
	// refusedRetryTime is the time between two tries to write a Service that the API server refused.
	refusedRetryTime = 30 * time.Second
)

var writeService = kube.Task{
	What:       "keep the Service that gives a RouteSet its DNS name",
	Permission: "create, update and delete on services",
}

// State is how far a host's Service has come.
type State uint8

const (
	// Settled means that the Service is as it should be, is someone else's, or was refused.
	Settled State = iota
	// UnderWay means that a write has yet to show in the watch.
	UnderWay
	// Throttled means that a write is needed, and was not allowed.
	Throttled
)

// Keeper follows the Services on every replica, and writes them on the leader. It is not safe for concurrent use.
type Keeper struct {
	clients  *kube.Clients
	failures *kube.FailureLog
	// ports has those of each Service that is marked as only an address.
	ports map[mesh.ID][]uint16
	// attempts has the Services that were just written, could not be, or are someone else's.
	attempts map[mesh.ID]attempt
}

// attempt is the last try to give a Service some ports, or with none to delete it. A change to the Service ends it.
type attempt struct {
	ports []uint16
	state State
	// retry is zero for a Service that is someone else's.
	retry   time.Time
	refusal string
}

// NewKeeper returns a Keeper that knows no Service until Observe.
func NewKeeper(clients *kube.Clients, failures *kube.FailureLog) *Keeper {
	return &Keeper{clients: clients, failures: failures, ports: map[mesh.ID][]uint16{}, attempts: map[mesh.ID]attempt{}}
}

// Observe takes in a change to a Service, and reports whether it is or was an address.
func (k *Keeper) Observe(c object.Change) bool {
	id := mesh.IDOf(c.Ref)
	delete(k.attempts, id)
	if c.Object != nil {
		if s := c.Object.Value.(*corev1.Service); mesh.IsAddressOnly(s) {
			k.ports[id] = servicePorts(s)
			return true
		}
	}
	_, was := k.ports[id]
	delete(k.ports, id)
	return was
}

// Services yields those that are only an address.
func (k *Keeper) Services() iter.Seq[mesh.ID] { return maps.Keys(k.ports) }

// ForgetAttempts is for a change of leader, after which every write deserves a new try.
func (k *Keeper) ForgetAttempts() { clear(k.attempts) }

// Reconcile keeps the Service of one RouteSet, whose host is nil if it is gone. It asks mayWrite before a write.
// Unless retry is zero, it must be called again then.
func (k *Keeper) Reconcile(
	ctx context.Context, model *mesh.Model, id mesh.ID, h *mesh.Host, mayWrite func() bool,
) (_ State, retry time.Time) {
	have, exists := k.ports[id]
	var want []uint16
	// A Rio Service that joins later brings no address, so the host keeps the one that it has.
	if h != nil && (exists || model.Service(id) == nil) {
		for _, port := range h.Ports {
			want = append(want, port.Number)
		}
	}
	if slices.Equal(have, want) || h != nil && want == nil {
		delete(k.attempts, id)
		return Settled, time.Time{}
	}
	last, tried := k.attempts[id]
	if tried && slices.Equal(last.ports, want) && (last.retry.IsZero() || time.Now().Before(last.retry)) {
		return last.state, last.retry
	}
	if !mayWrite() {
		return Throttled, time.Time{}
	}
	next := k.try(ctx, id, want, exists)
	k.attempts[id] = next
	return next.state, next.retry
}

func (k *Keeper) try(ctx context.Context, id mesh.ID, ports []uint16, exists bool) attempt {
	underWay := attempt{ports: ports, state: UnderWay, retry: time.Now().Add(retryTime)}
	err := k.write(ctx, id, ports, exists)
	switch {
	case errors.Is(err, errForeign):
		return attempt{ports: ports}
	case err == nil, kube.LostRace(err):
		return underWay
	}
	k.failures.Note(ctx, writeService, err)
	// The API server's own failures, such as a full service range, may not pass either.
	if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return attempt{ports: ports, retry: time.Now().Add(refusedRetryTime), refusal: refusal.Error()}
	}
	return underWay
}

// Warnings has a finding if the API server refused the Service of a RouteSet.
func (k *Keeper) Warnings(ref object.Ref) []diag.Diagnostic {
	refusal := k.attempts[mesh.IDOf(ref)].refusal
	if refusal == "" {
		return nil
	}
	return []diag.Diagnostic{{
		Level: diag.Warning, Code: "no-address", Object: ref, Field: "metadata.name",
		Cause: "the Service that gives this host its name in DNS cannot be written: " + refusal,
		Fix:   "remove that obstacle, or create a Service of this name yourself",
	}}
}
