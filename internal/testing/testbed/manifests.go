package testbed

import (
	"fmt"
	"strings"
)

// Each function here returns YAML documents that start with a separator, so that + joins them.

// MeshYAML returns a slice for each backend and, for each of their services, a Service with the port http:80.
func MeshYAML(backends ...*Backend) string {
	var out strings.Builder
	seen := map[string]bool{}
	for _, b := range backends {
		w := parseWorkload(b.Name)
		if service := w.namespace + "/" + w.service; !seen[service] {
			seen[service] = true
			out.WriteString(ServiceYAML(service, "ports: [{name: http, port: 80}]"))
		}
		out.WriteString(b.SliceYAML("http"))
	}
	return out.String()
}

// ServiceYAML returns the v1 Service NAMESPACE/NAME with the given spec.
func ServiceYAML(name, spec string) string { return objectYAML("v1", "Service", name, spec) }

// RouteSetYAML returns the RouteSet NAMESPACE/NAME with the given spec.
func RouteSetYAML(name, spec string) string {
	return objectYAML("rio.cattle.io/v1beta1", "RouteSet", name, spec)
}

func objectYAML(apiVersion, kind, name, spec string) string {
	namespace, name, _ := strings.Cut(name, "/")
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {namespace: %q, name: %q}\nspec:\n  %s\n",
		apiVersion, kind, namespace, name, strings.ReplaceAll(spec, "\n", "\n  "))
}

// SliceYAML returns an EndpointSlice that makes the backend a ready endpoint of its service and revision,
// for the Service ports of the given names.
func (b *Backend) SliceYAML(portNames ...string) string {
	w := parseWorkload(b.Name)
	labels := fmt.Sprintf("kubernetes.io/service-name: %q", w.service)
	if w.revision != "" {
		labels += fmt.Sprintf(", rio.cattle.io/revision: %q", w.revision)
	}
	ports := make([]string, len(portNames))
	for i, name := range portNames {
		ports[i] = fmt.Sprintf("{name: %q, port: %d}", name, b.Addr.Port())
	}
	family := "IPv4"
	if b.Addr.Addr().Is6() {
		family = "IPv6"
	}
	name := strings.NewReplacer(":", ".", "#", ".n").Replace(strings.TrimPrefix(b.Name, w.namespace+"/"))
	return fmt.Sprintf(`---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {namespace: %q, name: %q, labels: {%s}}
addressType: %s
ports: [%s]
endpoints: [{addresses: [%q]}]
`, w.namespace, name, labels, family, strings.Join(ports, ", "), b.Addr.Addr())
}

type workload struct{ namespace, service, revision string }

func parseWorkload(name string) workload {
	var w workload
	name, _, _ = strings.Cut(name, "#")
	name, w.revision, _ = strings.Cut(name, ":")
	w.namespace, w.service, _ = strings.Cut(name, "/")
	return w
}
