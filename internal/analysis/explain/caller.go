package explain

import (
	"slices"
	"strings"

	"github.com/routeset/xds/pkg/mesh"
)

// Stranger is a caller in a namespace that no rule names.
func Stranger(namespace string) mesh.Caller {
	return mesh.Caller{Namespace: namespace, Services: []string{"unnamed-caller"}, Revision: mesh.Latest}
}

// ParseCaller reads NAMESPACE/SERVICE[,SERVICE...][:REVISION], which is how a mesh.Caller prints itself.
func ParseCaller(workload string) (mesh.Caller, error) {
	namespace, rest, _ := strings.Cut(workload, "/")
	names, _, _ := strings.Cut(rest, ":")
	if !strings.Contains(names, ",") {
		return mesh.ParseCaller(workload)
	}
	var caller mesh.Caller
	for name := range strings.SplitSeq(names, ",") {
		one, err := mesh.ParseCaller(namespace + "/" + name + rest[len(names):])
		if err != nil {
			return one, err
		}
		one.Services = slices.Concat(caller.Services, one.Services)
		caller = one
	}
	return caller, nil
}
