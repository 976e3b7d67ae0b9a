// Package stack expands Stack objects into the RouteSets and Rio Services that their templates hold.
package stack

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// SpaceLabel on a Namespace names the namespace whose Stacks may expand into it.
const SpaceLabel = "rio.cattle.io/space"

// Expander is a stage between a source and the compiler. Its output depends only on the present objects.
type Expander struct {
	cluster  bool
	explicit map[object.Ref]bool
	// spaces holds each Namespace's SpaceLabel.
	spaces map[string]string
	// targets are the namespaces that Stacks expand into.
	targets  map[string]*target
	disabled sync.Map
}

type target struct {
	stacks map[object.Ref]*expansion
	// emitted are the entries that the compiler has.
	emitted map[object.Ref]*object.Object
}

type expansion struct {
	stack    *object.Object
	spec     v1beta1.StackSpec
	entries  []*object.Object
	problems []v1beta1.Problem
	// passed is the copy of the Stack that the compiler has.
	passed *object.Object
}

// NewExpander returns an Expander. In a cluster, a Stack expands into another namespace only if that has the SpaceLabel.
func NewExpander(cluster bool) *Expander {
	return &Expander{cluster: cluster, explicit: map[object.Ref]bool{}, spaces: map[string]string{}, targets: map[string]*target{}}
}

// MeshDisabled reports whether a Stack with disableMesh expands into the namespace. It is safe for concurrent use.
func (e *Expander) MeshDisabled(namespace string) bool {
	_, disabled := e.disabled.Load(namespace)
	return disabled
}

// Apply gives the changes with those to the Stacks' entries added, at most one an object.
// Each Stack is passed on as a copy whose Problems say what went wrong. One goroutine calls it.
func (e *Expander) Apply(changes []object.Change) []object.Change {
	touched := map[string]bool{}
	for _, c := range changes {
		if namespace := e.record(c); e.targets[namespace] != nil {
			touched[namespace] = true
		}
	}
	if len(touched) == 0 {
		return changes
	}
	out := make(map[object.Ref]object.Change, len(changes))
	for _, c := range changes {
		out[c.Ref] = c
	}
	for namespace := range touched {
		e.reconcile(namespace, out)
	}
	return slices.SortedFunc(maps.Values(out), func(a, b object.Change) int { return a.Compare(b.Ref) })
}

// record notes a change, and gives the namespace whose expansion it may affect.
func (e *Expander) record(c object.Change) string {
	switch c.Kind { //nolint:exhaustive // No other kind bears on a Stack.
	case object.RouteSet, object.RioService:
		delete(e.explicit, c.Ref)
		if c.Object != nil {
			e.explicit[c.Ref] = true
		}
		return c.Namespace
	case object.Namespace:
		delete(e.spaces, c.Name)
		if c.Object != nil {
			if namespace, ok := c.Object.Value.(*corev1.Namespace); ok {
				e.spaces[c.Name] = namespace.Labels[SpaceLabel]
			}
		}
		return c.Name
	case object.Stack:
		namespace := manifest.StackTarget(c.Ref)
		if e.targets[namespace] == nil {
			e.targets[namespace] = &target{stacks: map[object.Ref]*expansion{}}
		}
		e.targets[namespace].set(c)
		return namespace
	}
	return ""
}

func (t *target) set(c object.Change) {
	old := t.stacks[c.Ref]
	delete(t.stacks, c.Ref)
	if c.Object == nil {
		return
	}
	x := &expansion{stack: c.Object}
	if stack, ok := c.Object.Value.(*v1beta1.Stack); ok {
		x.spec = stack.Spec
	}
	// A status update need not run the template again.
	if old != nil && c.Object.Source == nil && reflect.DeepEqual(old.spec, x.spec) {
		x.entries, x.problems = old.entries, old.problems
	} else {
		x.entries, x.problems = manifest.ExpandStack(c.Ref, x.spec, c.Object.Source)
	}
	t.stacks[c.Ref] = x
}

// reconcile adds to out what has changed in one target namespace.
func (e *Expander) reconcile(namespace string, out map[object.Ref]object.Change) {
	t := e.targets[namespace]
	wanted, disabled := map[object.Ref]*object.Object{}, false
	for _, ref := range slices.SortedFunc(maps.Keys(t.stacks), object.Ref.Compare) {
		x := t.stacks[ref]
		problems := slices.Clone(x.problems)
		if e.cluster && namespace != ref.Namespace && e.spaces[namespace] != ref.Namespace {
			problems = append(problems, v1beta1.Problem{
				Code: "stack-namespace", Field: "metadata.name",
				Cause: fmt.Sprintf("it expands into the namespace %s, which is missing or belongs to someone else", namespace),
				Fix:   fmt.Sprintf("create that Namespace with the label %s=%s", SpaceLabel, ref.Namespace),
			})
		} else {
			disabled = disabled || x.spec.DisableMesh
			problems = append(problems, e.claim(x, wanted)...)
		}
		x.pass(problems, out)
	}
	for ref := range t.emitted {
		if wanted[ref] == nil && !e.explicit[ref] {
			out[ref] = object.Change{Ref: ref}
		}
	}
	for ref, o := range wanted {
		if _, replaced := out[ref]; replaced || t.emitted[ref] != o {
			out[ref] = object.Change{Ref: ref, Object: o}
		}
	}
	t.emitted = wanted
	if disabled {
		e.disabled.Store(namespace, true)
	} else {
		e.disabled.Delete(namespace)
	}
	if len(t.stacks) == 0 {
		delete(e.targets, namespace)
	}
}

// claim adds the entries that neither an explicit object nor an earlier Stack has.
func (e *Expander) claim(x *expansion, wanted map[object.Ref]*object.Object) (problems []v1beta1.Problem) {
	for _, o := range x.entries {
		if wanted[o.Ref] != nil {
			problems = append(problems, v1beta1.Problem{
				Code: "duplicate-object", Field: "spec.template",
				Cause: fmt.Sprintf("another Stack already defines %s", o.Ref), Fix: "remove it from one of the two",
			})
		} else if !e.explicit[o.Ref] {
			wanted[o.Ref] = o
		}
	}
	return problems
}

// pass hands the Stack on if it or its problems are new.
func (x *expansion) pass(problems []v1beta1.Problem, out map[object.Ref]object.Change) {
	stack := *x.stack
	// A Stack from a file already has its template's problems.
	fresh := slices.DeleteFunc(problems, func(p v1beta1.Problem) bool { return slices.Contains(x.stack.Problems, p) })
	stack.Problems = slices.Concat(x.stack.Problems, fresh)
	if x.passed == nil || !slices.Equal(x.passed.Problems, stack.Problems) {
		x.passed = &stack
		out[stack.Ref] = object.Change{Ref: stack.Ref, Object: &stack}
	}
}
