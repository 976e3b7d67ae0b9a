package routeset

import (
	"slices"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
)

// problems are an object's problems, asked about by field path.
type problems []v1beta1.Problem

// at reports whether the field itself is invalid.
func (all problems) at(field string) bool {
	return slices.ContainsFunc(all, func(p v1beta1.Problem) bool { return p.Field == field })
}

// under reports whether the field or anything in it is invalid.
func (all problems) under(field string) bool {
	return slices.ContainsFunc(all, func(p v1beta1.Problem) bool { return within(p.Field, field) })
}

func within(field, parent string) bool {
	rest, found := strings.CutPrefix(field, parent)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// byRule sorts the problems by the field of the rule that they are in, such as spec.routes[2].
func (all problems) byRule() map[string]problems {
	if len(all) == 0 {
		return nil
	}
	sorted := map[string]problems{}
	for _, p := range all {
		field, _, _ := strings.Cut(p.Field, "]")
		sorted[field+"]"] = append(sorted[field+"]"], p)
	}
	return sorted
}
