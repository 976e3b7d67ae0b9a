package status

import (
	"maps"
	"slices"
	"strings"
	"time"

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
	// members are the RouteSets that each Stack has expanded to.
	members *index.Index[mesh.ID, object.Ref]
}

// record is a route or a Stack.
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
		records: map[object.Ref]*record{},
		members: index.New(mesh.ID.Compare, object.Ref.Compare),
	}
}

func routeSetRef(id mesh.ID) object.Ref {
	return object.Ref{Kind: object.RouteSet, Namespace: id.Namespace, Name: id.Name}
}

// noteObject takes in a change to a route or a Stack. It returns the records from before and after, which may be nil.
func (s *storedState) noteObject(c object.Change) (before, after *record) {
	before = s.records[c.Ref]
	delete(s.records, c.Ref)
	if before != nil && before.stack != (object.Ref{}) {
		s.members.Delete(mesh.IDOf(c.Ref))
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
	if route := c.Kind.Type().Route; route == nil {
		after.stored = fromStack(c.Object.Value.(*v1beta1.Stack).Status)
	} else {
		after.stored = route.Status(c.Object.Value)
		// Only a route that a Stack expanded to has no UID.
		if after.uid == "" {
			after.stack = stackOf(c.Ref, route.StackName(c.Object.Value))
			s.members.Set(mesh.IDOf(c.Ref), after.stack)
		}
	}
	s.records[c.Ref] = after
	return before, after
}

// stackOf finds the Stack of an entry. One without a SPACE:STACK is named like the namespace that both are in.
func stackOf(entry object.Ref, stackName string) object.Ref {
	if space, name, scoped := strings.Cut(stackName, ":"); scoped {
		return object.Ref{Kind: object.Stack, Namespace: space, Name: name}
	}
	return object.Ref{Kind: object.Stack, Namespace: entry.Namespace, Name: entry.Namespace}
}

// sameSpec reports whether two records, of which either may be nil, differ at most in their status.
func sameSpec(a, b *record) bool {
	return a != nil && b != nil && a.uid != "" && a.uid == b.uid && a.generation == b.generation &&
		maps.Equal(a.annotations, b.annotations) && slices.Equal(a.problems, b.problems)
}
