package routeset

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// to lowers a rule's destinations. A rule that lists none goes to the service named like its RouteSet.
func (l lowering) to(written []v1beta1.WeightedDestination, rule mesh.Origin) []mesh.WeightedDestination {
	if len(written) == 0 {
		// Leaving the default out and spelling it out must give equal hosts, so it has the place of a first destination.
		own := mesh.Destination{Service: l.home, Origin: rule.Child(".to[0]")}
		return []mesh.WeightedDestination{{Destination: own, Fraction: 1, Implied: true}}
	}
	all := make([]mesh.WeightedDestination, len(written))
	weights := sumWeights(written)
	for i, d := range written {
		all[i].Destination = l.destination(d.Destination, rule.Child(".to["+strconv.Itoa(i)+"]"))
		all[i].Fraction = weights.fraction(d.Weight)
		all[i].Edits = mesh.Edits{Request: headerEdits(d.RequestHeaders), Response: headerEdits(d.ResponseHeaders)}.OrNil()
	}
	return all
}

// mirrors lowers mirror and then mirrors.
func (l lowering) mirrors(spec *v1beta1.RouteSpec, rule mesh.Origin) []mesh.MirrorDestination {
	var all []mesh.MirrorDestination
	if spec.Mirror != (v1beta1.Destination{}) {
		all = append(all, mesh.MirrorDestination{Destination: l.destination(spec.Mirror, rule.Child(".mirror")), Percent: 100})
	}
	for i, m := range spec.Mirrors {
		all = append(all, mesh.MirrorDestination{
			Destination: l.destination(m.Destination, rule.Child(".mirrors["+strconv.Itoa(i)+"]")),
			Percent:     percent(m.Percentage, 100),
		})
	}
	return all
}

func (l lowering) destination(d v1beta1.Destination, origin mesh.Origin) mesh.Destination {
	port, _ := mesh.PortNumber(d.Port)
	service := mesh.ID{Namespace: l.namespace(d.Stack), Name: cmp.Or(d.Service, l.home.Name)}
	return mesh.Destination{Service: service, Revision: d.Revision, Port: port, Origin: origin}
}

// namespace resolves a stack name. Rio's own objects refer to stacks whose namespaces end in a hash.
func (l lowering) namespace(stack string) string {
	if stack == "" {
		return l.home.Namespace
	}
	scope := l.spec.StackScoped
	space, own, found := strings.Cut(scope.StackName, ":")
	if !found {
		space, own = scope.SpaceName, scope.StackName
	}
	if own != "" && object.StackNamespace(cmp.Or(scope.SpaceName, space), own) == l.home.Namespace {
		return object.StackNamespace(cmp.Or(scope.SpaceName, space), stack)
	}
	return stack
}

// weights sums up a split: the weights that are given, and how many are omitted.
type weights struct{ given, omitted float64 }

func sumWeights(to []v1beta1.WeightedDestination) (w weights) {
	for _, d := range to {
		if d.Weight == nil {
			w.omitted++
		} else {
			w.given += float64(*d.Weight)
		}
	}
	return w
}

// fraction turns one weight into a part of 1. Destinations without a weight split what is left of 100.
func (w weights) fraction(weight *int64) float64 {
	rest := 0.0
	if w.omitted > 0 {
		rest = max(100-w.given, 0)
	}
	if weight == nil {
		return rest / w.omitted / (w.given + rest)
	}
	return float64(*weight) / (w.given + rest)
}
