package inject

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/pkg/manifest"
)

// jsonStart finds JSON, which kubectl does not take as part of a stream of YAML.
var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// needsBlockStyle reports whether the section is JSON, or has a pod that cannot be edited line by line.
func (s section) needsBlockStyle(targets []target) bool {
	if jsonStart.MatchString(s.text) {
		return true
	}
	if !slices.ContainsFunc(targets, func(t target) bool { return len(t.edits) > 0 }) {
		return false
	}
	if jsonStart.MatchString(strings.TrimPrefix(s.text, "---\n")) {
		return true
	}
	for i, t := range targets {
		// Through an alias, two items of a List can share their lines.
		overlaps := i > 0 && t.Node.Line <= lastLeaf(targets[i-1].Node).Line
		if overlaps || len(t.edits) > 0 && !s.canSplicePod(t) {
			return true
		}
	}
	return false
}

func (s section) canSplicePod(t target) bool {
	for depth := range len(t.spec) + 1 {
		if !s.isUnsharedBlock(child(t.Node, t.spec[:depth]...), yaml.MappingNode) {
			return false
		}
	}
	spec := child(t.Node, t.spec...)
	return !slices.ContainsFunc(t.edits, func(e edit) bool { return !s.canSpliceList(spec, e) })
}

func (s section) canSpliceList(spec *yaml.Node, e edit) bool {
	if child(inherited(spec), e.key) != nil {
		return false
	}
	key, list := entry(spec, e.key)
	if key == nil {
		key, _ = entryBeforeNewLists(spec)
		return s.startsLine(key)
	}
	if !s.startsLine(key) || s.isAliased(key) {
		return false
	}
	hasProperties := list.Anchor != "" || list.Style&yaml.TaggedStyle != 0
	if list.Kind == yaml.ScalarNode {
		// A bare key can take items. One with null or ~ after it cannot.
		return list.Value == "" && !hasProperties
	}
	// New items go right below the key, so no anchor or tag may stand there.
	if !s.isUnsharedBlock(list, yaml.SequenceNode) || hasProperties && list.Line != key.Line {
		return false
	}
	return !slices.ContainsFunc(e.drop, func(i int) bool { return s.holdsAliased(list.Content[i]) })
}

// inherited is what a mapping gets from its merge keys.
func inherited(mapping *yaml.Node) *yaml.Node {
	merges := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == "<<" {
			merges.Content = append(merges.Content, pair...)
		}
	}
	return manifest.Expand(merges)
}

// isUnsharedBlock reports whether n is a collection in block style whose lines no alias repeats.
func (s section) isUnsharedBlock(n *yaml.Node, kind yaml.Kind) bool {
	return n != nil && n.Kind == kind && n.Style&yaml.FlowStyle == 0 && !s.isAliased(n)
}

// isAliased searches the text, because an alias may be in a List's own fields, outside every document.
func (s section) isAliased(n *yaml.Node) bool {
	return n.Anchor != "" && strings.Contains(s.text, "*"+n.Anchor)
}

func (s section) holdsAliased(n *yaml.Node) bool {
	return s.isAliased(n) || slices.ContainsFunc(n.Content, s.holdsAliased)
}

// toBlockStyle writes each document anew, with aliases expanded and the lists to edit in block style.
// It makes no edit. The targets that it returns are the same ones in the new section.
func (s section) toBlockStyle(targets []target) (section, []target, error) {
	documents, err := parseDocuments(s.text)
	if err != nil || len(documents) != len(targets) {
		return section{}, nil, errUnsafe
	}
	var text strings.Builder
	roots := make([]*yaml.Node, len(targets))
	for i, t := range targets {
		roots[i] = manifest.Expand(documents[i].Node)
		t.addType(roots[i])
		t.unfold(roots[i])
		protectBlockScalars(roots[i])
		encoded, err := encode(roots[i])
		if err != nil {
			return section{}, nil, err
		}
		if i > 0 || marker.MatchString(s.text) {
			text.WriteString("---\n")
		}
		text.WriteString(encoded)
	}
	converted := newSection(s.file, 1, text.String())
	converted.documents, err = parseDocuments(converted.text)
	// The encoder misplaces some comments, so its output is not taken on trust.
	isSame := func(d manifest.Document, root *yaml.Node) bool { return sameData(d.Node, root) }
	if err != nil || !slices.EqualFunc(converted.documents, roots, isSame) {
		return section{}, nil, errUnsafe
	}
	targets = slices.Clone(targets)
	for i, d := range converted.documents {
		targets[i].Document = d
	}
	return converted, targets, nil
}

// addType lets an item of a typed list stand alone.
func (t target) addType(n *yaml.Node) {
	for _, field := range [][2]string{{"kind", t.Kind}, {"apiVersion", t.APIVersion}} {
		if field[1] != "" && n.Kind == yaml.MappingNode && child(n, field[0]) == nil {
			n.Content = slices.Insert(n.Content, 0, scalar(field[0]), scalar(field[1]))
		}
	}
}

// unfold puts the lists to edit, and the mappings that hold them, in block style.
func (t target) unfold(root *yaml.Node) {
	// Without edits too: kubectl takes a stream that starts with a brace for JSON.
	root.Style = 0
	root.HeadComment = strings.TrimSpace(root.HeadComment + "\n" + root.LineComment)
	root.LineComment = ""
	for _, e := range t.edits {
		parent := root
		for _, name := range slices.Concat(t.spec, []string{e.key}) {
			key, value := entry(parent, name)
			if key == nil {
				break
			}
			// A comment after a flow collection now belongs on the line of its key.
			key.LineComment = strings.TrimSpace(key.LineComment + " " + value.LineComment)
			value.LineComment = ""
			key.Style, value.Style = 0, 0
			if len(value.Content) == 0 {
				// Block style has no empty list, so this leaves a bare key.
				value.Kind, value.Tag, value.Value = yaml.ScalarNode, "!!null", ""
			}
			parent = value
		}
	}
}

// protectBlockScalars changes the style of those whose value the encoder would change.
// It adds blank lines to some folded text, and gives the wrong indentation to text that starts with white space.
func protectBlockScalars(n *yaml.Node) {
	switch {
	case n.Kind != yaml.ScalarNode:
		for _, c := range n.Content {
			protectBlockScalars(c)
		}
	case strings.Contains(n.Value, "\n") && strings.TrimLeft(n.Value, " \t\n") != n.Value,
		strings.ContainsAny(n.Value, unicodeBreaks):
		n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	case n.Style&yaml.FoldedStyle != 0 && unevenFold.MatchString(n.Value):
		n.Style = n.Style&yaml.TaggedStyle | yaml.LiteralStyle
	}
}

// unevenFold finds a line that is indented further than the others, or a blank line at the end.
var unevenFold = regexp.MustCompile(`\n[ \t]|\n\n$`)
