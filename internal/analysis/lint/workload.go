package lint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
)

// workloads is the pods and pod templates of one namespace, by label.
type workloads struct {
	all     []*mesh.Pod
	byLabel map[label][]*mesh.Pod
	// callers are the names that `from` can use.
	callers lazy[*names]
}

type label struct{ key, value string }

func (l *Linter) workloadsOf(namespace string) *workloads {
	return l.workloads.get(namespace, func() *workloads {
		w := &workloads{all: slices.Collect(l.model.Pods(namespace)), byLabel: map[label][]*mesh.Pod{}}
		for _, pod := range w.all {
			for key, value := range pod.Labels {
				w.byLabel[label{key, value}] = append(w.byLabel[label{key, value}], pod)
			}
		}
		return w
	})
}

// selected returns the pods that a service selects. It looks only at those with the selector's rarest label.
func (w *workloads) selected(s *mesh.Service) []*mesh.Pod {
	if len(s.Selector) == 0 {
		return nil
	}
	fewest := w.all
	for key, value := range s.Selector {
		if pods := w.byLabel[label{key, value}]; len(pods) < len(fewest) {
			fewest = pods
		}
	}
	return slices.DeleteFunc(slices.Clone(fewest), func(pod *mesh.Pod) bool { return !s.Selects(pod) })
}

// serves reports whether a service has an endpoint of a revision, or one whose Pod has not been seen and so may be.
func (l *Linter) serves(service mesh.ID, revision string) bool {
	endpoints := l.model.Endpoints(service)
	return endpoints != nil &&
		slices.ContainsFunc(endpoints.All, func(e mesh.Endpoint) bool { return e.Revision == revision || e.Revision == "" })
}

// revisions lists in order the revisions that a service is known to have. Running pods show in its endpoints.
func (l *Linter) revisions(s *mesh.Service) []string {
	known := map[string]bool{}
	for _, e := range l.model.Endpoints(s.ID).All {
		known[e.Revision] = true
	}
	delete(known, "")
	if len(s.Selector) > 0 && (len(known) == 0 || l.hasTemplates(s.Namespace)) {
		for _, pod := range l.workloadsOf(s.Namespace).selected(s) {
			known[s.Revision(pod.Revision)] = true
		}
	}
	return slices.Sorted(maps.Keys(known))
}

func (l *Linter) firstPod(namespace string) *mesh.Pod {
	for pod := range l.model.Pods(namespace) {
		return pod
	}
	return nil
}

// hasTemplates relies on a template's name, KIND/NAME, which its capital puts ahead of the Pods.
func (l *Linter) hasTemplates(namespace string) bool {
	pod := l.firstPod(namespace)
	return pod != nil && pod.Template
}

// caller reports a `from` that no known workload meets.
func (c *check) caller(from mesh.Source, field string) {
	// A revision alone could be met anywhere in the mesh.
	if from.Namespace == "" {
		return
	}
	service := c.model.Service(mesh.ID{Namespace: from.Namespace, Name: from.Service})
	if service != nil && (from.Revision == "" || c.serves(service.ID, from.Revision)) {
		return
	}
	unmatched := func(key, cause, fix string) {
		c.warn(v1beta1.Problem{Code: "unknown-caller", Field: field + key, Cause: cause, Fix: fix})
	}
	if c.firstPod(from.Namespace) == nil && service == nil {
		// Files often hold one namespace of many. Running pods mean that the model is of a cluster.
		if own := c.firstPod(c.host.Namespace); own != nil && !own.Template {
			unmatched(".stack", "there is no pod in the namespace "+from.Namespace, "correct the name, or deploy the caller")
		}
		return
	}
	if from.Service == "" && from.Revision == "" {
		return
	}
	switch known := c.callerRevisions(from, service); {
	case len(known) == 0 && service == nil:
		unmatched(".service", fmt.Sprintf("no Service or pod in the namespace %s goes by the name %q", from.Namespace, from.Service),
			c.callerNames(from.Namespace).suggest(from.Service,
				"name a Service that selects the caller, or its app label; set stack for another namespace"))
	case len(known) > 0 && from.Revision != "" && from.Revision != mesh.Latest && !slices.Contains(known, from.Revision):
		unmatched(".revision", fmt.Sprintf("no such caller has the revision %q", from.Revision),
			diag.DidYouMean(from.Revision, known, "deploy it first; the pods have "+list(known)))
	}
}

// callerRevisions lists in order the revisions of the workloads that have a source's namespace and name.
func (l *Linter) callerRevisions(from mesh.Source, service *mesh.Service) []string {
	w := l.workloadsOf(from.Namespace)
	var known []string
	if service != nil {
		known = l.revisions(service)
	}
	var pods []*mesh.Pod
	if from.Service == "" {
		pods = w.all
	}
	for _, key := range mesh.NameLabels {
		pods = append(slices.Clip(pods), w.byLabel[label{key, from.Service}]...)
	}
	for _, pod := range pods {
		known = append(known, pod.Revision)
	}
	slices.Sort(known)
	return slices.Compact(known)
}

func (l *Linter) callerNames(namespace string) *names {
	w := l.workloadsOf(namespace)
	return w.callers.get(namespace, func() *names {
		all := serviceNames(l.model, namespace)
		for label := range w.byLabel {
			if slices.Contains(mesh.NameLabels, label.key) {
				all = append(all, label.value)
			}
		}
		return newNames(all)
	})
}
