package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/index"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// storedState is what the cluster holds of the things that the leader writes. Every replica keeps one, ready to lead.
type storedState struct {
	records map[object.Ref]*record
	// addresses has the ports of each Service that is marked as only an address.
	addresses map[mesh.ID][]uint16
	// members are the RouteSets that each Stack has expanded to.
	members *index.Index[mesh.ID, object.Ref]
}

// record is a RouteSet or a Stack.
type record struct {
	object.Ref
	uid        types.UID
	generation int64
	// annotations bear on routing, and change without a new generation.
	annotations map[string]string
	problems    []diag.Diagnostic
	// stored is the status in the cluster. A Stack's is held in the same shape.
	stored v1beta1.RouteSetStatus
	// stack is set for a RouteSet that exists only as an entry of that Stack.
	stack object.Ref
	// edited is when something that bears on the status last changed, or zero if that was before the start.
	edited time.Time
}

func newStoredState() storedState {
	return storedState{
		records:   map[object.Ref]*record{},
		addresses: map[mesh.ID][]uint16{},
		members:   index.New(mesh.ID.Compare, object.Ref.Compare),
	}
}

func routeSetRef(id mesh.ID) object.Ref {
	return object.Ref{Kind: object.RouteSet, Namespace: id.Namespace, Name: id.Name}
}

// noteService takes in a change to a Service, and reports whether it is or was an address.
func (l *storedState) noteService(c object.Change) bool {
	id := mesh.IDOf(c.Ref)
	_, was := l.addresses[id]
	if c.Object != nil {
		if s := c.Object.Value.(*corev1.Service); mesh.IsAddressOnly(s) {
			l.addresses[id] = servicePorts(s)
			return true
		}
	}
	delete(l.addresses, id)
	return was
}

// noteObject takes in a change to a RouteSet or a Stack. It returns the records from before and after, which may be nil.
func (l *storedState) noteObject(c object.Change) (before, after *record) {
	before = l.records[c.Ref]
	delete(l.records, c.Ref)
	if before != nil && before.stack != (object.Ref{}) {
		l.members.Delete(mesh.IDOf(c.Ref))
	}
	if c.Object == nil {
		return before, nil
	}
	meta := c.Object.Value.(metav1.Object)
	after = &record{
		Ref:         c.Ref,
		uid:         meta.GetUID(),
		generation:  meta.GetGeneration(),
		annotations: meta.GetAnnotations(),
		problems:    diag.Problems(c.Object),
	}
	switch value := c.Object.Value.(type) {
	case *v1beta1.Stack:
		after.stored = fromStack(value.Status)
	case *v1beta1.RouteSet:
		after.stored = value.Status
		if after.uid == "" {
			after.stack = object.Ref{Kind: object.Stack, Namespace: c.Namespace, Name: c.Namespace}
			if space, name, scoped := strings.Cut(value.Spec.StackName, ":"); scoped {
				after.stack.Namespace, after.stack.Name = space, name
			}
			l.members.Set(mesh.IDOf(c.Ref), after.stack)
		}
	}
	l.records[c.Ref] = after
	return before, after
}

// sameSpec reports whether two records, of which either may be nil, differ at most in their status.
func sameSpec(a, b *record) bool {
	return a != nil && b != nil && a.uid != "" && a.uid == b.uid && a.generation == b.generation &&
		maps.Equal(a.annotations, b.annotations) && slices.Equal(a.problems, b.problems)
}
