package inject

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// replacement puts text in place of the lines from start up to end, which count from 0 in the section.
type replacement struct {
	start, end int
	text       string
}

// splice makes the edits in the section's text, and copies every other line. The pods must pass canSplicePod.
func (s section) splice(targets []target) (string, error) {
	var replacements []replacement
	for _, t := range targets {
		spec := child(t.Node, t.spec...)
		for _, e := range t.edits {
			if len(e.add) == 0 {
				continue
			}
			added, err := s.insertion(spec, e)
			if err != nil {
				return "", err
			}
			replacements = append(replacements, added)
		}
		replacements = append(replacements, s.removals(spec, t.edits)...)
	}
	slices.SortStableFunc(replacements, func(a, b replacement) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	at := 0
	for _, r := range replacements {
		out.WriteString(strings.Join(s.lines[at:max(at, r.start)], "") + r.text)
		at = max(at, r.end)
	}
	return out.String() + strings.Join(s.lines[at:], ""), nil
}

// insertion puts the edit's items at the top of their list, or into a new list.
func (s section) insertion(spec *yaml.Node, e edit) (replacement, error) {
	items, err := e.items()
	if err != nil {
		return replacement{}, err
	}
	text, err := encode(items)
	if err != nil {
		return replacement{}, err
	}
	if key, list := entry(spec, e.key); key != nil {
		below := s.index(key) + 1
		return replacement{below, below, indent(text, s.dashDepth(key, list))}, nil
	}
	key, value := entryBeforeNewLists(spec)
	depth := key.Column - 1
	at := s.skipTrailing(s.end(value, depth), depth, lastLeaf(value))
	return replacement{at, at, indent(e.key+":\n", depth) + indent(text, s.dashDepth(key, value))}, nil
}

// entryBeforeNewLists is the containers, or the spec's last entry if those come from a merge key.
func entryBeforeNewLists(spec *yaml.Node) (key, value *yaml.Node) {
	if key, value := entry(spec, "containers"); key != nil {
		return key, value
	}
	return spec.Content[len(spec.Content)-2], spec.Content[len(spec.Content)-1]
}

// removals take out the items of an earlier injection, and the lists that held nothing else.
func (s section) removals(spec *yaml.Node, edits []edit) []replacement {
	var removals []replacement
	removed := map[*yaml.Node]bool{}
	for _, e := range edits {
		key, list := entry(spec, e.key)
		if e.removesList() {
			removed[key], removed[list] = true, true
			removals = append(removals, replacement{start: s.index(key), end: s.end(list, key.Column-1)})
			continue
		}
		for _, i := range e.drop {
			item := list.Content[i]
			removed[item] = true
			removals = append(removals, replacement{start: s.dashLine(item), end: s.end(item, s.dashDepth(key, list))})
		}
	}
	for i, r := range removals {
		// The lines that follow move up. Below a block scalar, a comment or a blank line could become part of its text.
		if above := s.leafAbove(spec, r.start, removed); isBlockScalar(above) {
			removals[i].end = s.skipTrailing(r.end, depthOf(s.lines[r.start]), above)
		}
	}
	return removals
}

// leafAbove is the last leaf of n that starts above a line and is not removed, or nil.
func (s section) leafAbove(n *yaml.Node, line int, removed map[*yaml.Node]bool) *yaml.Node {
	if removed[n] || s.index(n) >= line {
		return nil
	}
	if len(n.Content) == 0 {
		return n
	}
	for _, c := range slices.Backward(n.Content) {
		if leaf := s.leafAbove(c, line, removed); leaf != nil {
			return leaf
		}
	}
	return nil
}

func indent(text string, depth int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.Repeat(" ", depth) + line)
	}
	return out.String()
}
