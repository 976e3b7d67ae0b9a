package status

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/index"
	"github.com/routeset/xds/internal/kube"
	"github.com/routeset/xds/internal/server/conditions"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// storedState is what the cluster holds of the things that the leader writes. Every replica keeps one, ready to lead.
type storedState struct {
	records map[object.Ref]*record
	// members are the RouteSets that each Stack has expanded to.
	members *index.Index[mesh.ID, object.Ref]
	// routesChanged says that an HTTPRoute or a GRPCRoute has changed since they were last listed.
	routesChanged bool
}

// objectStatus is what the leader writes to an object of any kind. A Stack's is held in the shape of a RouteSet's.
type objectStatus struct {
	v1beta1.RouteSetStatus
	// Parents are our entries in an HTTPRoute or a GRPCRoute, which has nothing else.
	Parents []gatewayv1.RouteParentStatus
}

// lags reports whether the status is that of an earlier generation.
func (s objectStatus) lags(generation int64) bool {
	observed := s.ObservedGeneration
	for _, entry := range s.Parents {
		if c := meta.FindStatusCondition(entry.Conditions, conditions.Accepted); c != nil {
			observed = c.ObservedGeneration
		}
	}
	return observed != 0 && observed < generation
}

// record is a route or a Stack.
type record struct {
	object.Ref
	uid        types.UID
	generation int64
	// annotations bear on routing, and change without a new generation.
	annotations map[string]string
	problems    []diag.Diagnostic
	// stored is the status in the cluster.
	stored objectStatus
	// parentRefs are those of an HTTPRoute or a GRPCRoute. ignored says that the compiler is not told of it.
	parentRefs []gatewayv1.ParentReference
	ignored    bool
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

// hasParents tells Gateway API's kinds of route from the RouteSet.
func hasParents(kind object.Kind) bool { return kind == object.HTTPRoute || kind == object.GRPCRoute }

// noteObject takes in a change to a route or a Stack. It returns the records from before and after, which may be nil.
func (s *storedState) noteObject(c object.Change) (before, after *record) {
	before = s.records[c.Ref]
	delete(s.records, c.Ref)
	if before != nil && before.stack != (object.Ref{}) {
		s.members.Delete(mesh.IDOf(c.Ref))
	}
	s.routesChanged = s.routesChanged || hasParents(c.Kind)
	if c.Object == nil {
		return before, nil
	}
	metadata := c.Object.Value.(metav1.Object)
	after = &record{
		Ref:         c.Ref,
		uid:         metadata.GetUID(),
		generation:  metadata.GetGeneration(),
		annotations: metadata.GetAnnotations(),
		problems:    diag.Problems(c.Object),
	}
	switch route := c.Kind.Type().Route; {
	case route == nil:
		after.stored.RouteSetStatus = fromStack(c.Object.Value.(*v1beta1.Stack).Status)
	case hasParents(c.Kind):
		spec, status := kube.RouteParts(c.Object.Value)
		after.parentRefs, after.stored.Parents = spec.ParentRefs, status.Parents
	default:
		after.stored.RouteSetStatus = route.Status(c.Object.Value)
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
