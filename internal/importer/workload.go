package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// pod is the labels of a workload's pods.
type pod struct {
	object.Ref
	labels map[string]string
}

func (p pod) has(selector map[string]string) bool {
	return labels.SelectorFromValidatedSet(selector).Matches(labels.Set(p.labels))
}

func (c *converter) selector(service name) map[string]string {
	if s := c.services[service]; s != nil {
		return s.Spec.Selector
	}
	return nil
}

// httpPorts lists the ports of a Service on which a rule can meet a request.
func httpPorts(service *corev1.Service) []int {
	var declared, all []int
	for _, p := range service.Spec.Ports {
		all = append(all, int(p.Port))
		if port, tcp := mesh.PortOf(p); tcp && port.Protocol.IsHTTP() {
			declared = append(declared, int(p.Port))
		}
	}
	if len(declared) == 0 {
		return all
	}
	return declared
}

// istioService reads a host as Istio does: a name without a dot is a Service
// beside the object that names it, and any other is taken as fully qualified.
func (c *converter) istioService(f *field, host, outcome string) (name, bool) {
	f.done = true
	n := name{f.source.Namespace, host}
	rest, qualified := strings.CutSuffix(host, ".svc."+c.ClusterDomain)
	if qualified {
		n.name, n.namespace, _ = strings.Cut(rest, ".")
	}
	switch {
	case len(validation.IsDNS1123Label(n.name)) == 0 && len(validation.IsDNS1123Label(n.namespace)) == 0:
		return n, true
	case strings.Contains(host, "*"):
		f.reject(codeUnsupported, fmt.Sprintf("%q is a wildcard and a RouteSet is for one Service", host), outcome, "name each Service")
	case strings.Count(host, ".") > 1 && !strings.Contains(host+".", ".svc."):
		f.reject(codeUnsupported, fmt.Sprintf("%q is outside the cluster and a RouteSet knows only Services", host), outcome,
			"calls to it go straight there; to give them rules, call it through a Service of type ExternalName")
	default:
		f.reject(codeUnsupported, fmt.Sprintf("Istio does not read %q as a Service of the cluster", host),
			outcome, "if it is one, write NAME or NAME.NAMESPACE.svc."+c.ClusterDomain)
	}
	return name{}, false
}

// revision finds the revision whose endpoints are those that a subset selects. It is empty if the subset is all of them.
func (c *converter) revision(service name, selector map[string]string) (string, error) {
	var revision string
	own := c.selector(service)
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		value := selector[label]
		switch {
		case value != "" && own[label] == value:
		case value != "" && slices.Contains(c.RevisionLabels, label) && (revision == "" || revision == value):
			revision = value
		default:
			return "", fmt.Errorf("%s=%s is neither a revision label nor known to be in the selector of Service %s", label, value, service)
		}
	}
	for _, p := range c.pods[service.namespace] {
		if len(own) > 0 && revision != "" && p.has(own) && p.has(selector) != (c.RevisionOf(p.labels) == revision) {
			return "", fmt.Errorf("the subset and revision %s disagree about %s, which is revision %s", revision, p.Ref, c.RevisionOf(p.labels))
		}
	}
	return revision, nil
}

// caller finds the from condition that takes the Pods which have the labels, in a namespace or in all.
func (c *converter) caller(namespace, home string, selector map[string]string) (v1beta1.ServiceSource, error) {
	from := v1beta1.ServiceSource{Stack: namespace}
	for _, label := range slices.Sorted(maps.Keys(selector)) {
		switch value := selector[label]; {
		case value != "" && slices.Contains(mesh.NameLabels, label) && from.Service == "":
			from.Service = value
		case value != "" && slices.Contains(c.RevisionLabels, label) && from.Revision == "":
			from.Revision = value
		default:
			return from, fmt.Errorf("a RouteSet knows callers by one service label and one revision label, and %s is neither", label)
		}
	}
	if from.Service != "" && from.Stack == "" {
		from.Stack = home
	}
	own := c.selector(name{from.Stack, from.Service})
	for _, ns := range slices.Sorted(maps.Keys(c.pods)) {
		if from.Stack != "" && ns != from.Stack {
			continue
		}
		for _, p := range c.pods[ns] {
			named := from.Service == "" || len(own) > 0 && p.has(own) ||
				slices.ContainsFunc(mesh.NameLabels, func(label string) bool { return p.labels[label] == from.Service })
			if taken := named && (from.Revision == "" || from.Revision == c.RevisionOf(p.labels)); taken != p.has(selector) {
				return from, fmt.Errorf("these labels and the nearest from condition disagree about %s", p.Ref)
			}
		}
	}
	return from, nil
}
