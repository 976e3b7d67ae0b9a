package manifest

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

const (
	tagMap    = "!!map"
	tagList   = "!!seq"
	tagString = "!!str"
	tagInt    = "!!int"
	tagFloat  = "!!float"
	tagBool   = "!!bool"
	tagNull   = "!!null"
	tagMerge  = "!!merge"
)

// booleans are those of YAML 1.1, which is what kubectl reads.
var booleans = map[string]bool{
	"true": true, "True": true, "TRUE": true, "false": false, "False": false, "FALSE": false,
	"yes": true, "Yes": true, "YES": true, "no": false, "No": false, "NO": false,
	"on": true, "On": true, "ON": true, "off": false, "Off": false, "OFF": false,
	"y": true, "Y": true, "n": false, "N": false,
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// tagOf is the JSON type that a resolved node has once kubectl has read it. No node is null.
func tagOf(n *yaml.Node) string {
	switch {
	case n == nil:
		return tagNull
	case n.Kind == yaml.MappingNode:
		return tagMap
	case n.Kind == yaml.SequenceNode:
		return tagList
	}
	switch tag := n.ShortTag(); tag {
	case tagInt, tagFloat, tagBool, tagNull:
		return tag
	}
	if n.Style == 0 && len(n.Value) <= 3 {
		if _, ok := booleans[n.Value]; ok {
			return tagBool
		}
	}
	return tagString
}

// entries yields the resolved keys and values of a mapping: its own, repeated ones
// included, and then those that its merge keys add. Any other node has none.
func entries(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		pairs := merged(n)
		for i := 0; i+1 < len(pairs); i += 2 {
			if !yield(resolve(pairs[i]), resolve(pairs[i+1])) {
				return
			}
		}
	}
}

func merged(n *yaml.Node) []*yaml.Node {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	var sources []*yaml.Node
	hasMerge := false
	for i := 0; i+1 < len(n.Content); i += 2 {
		if isMerge(n.Content[i], n.Content[i+1]) {
			sources, hasMerge = append(sources, asList(resolve(n.Content[i+1]))...), true
		}
	}
	if !hasMerge {
		return n.Content
	}
	var pairs []*yaml.Node
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		if !isMerge(n.Content[i], n.Content[i+1]) {
			pairs, seen[resolve(n.Content[i]).Value] = append(pairs, n.Content[i], n.Content[i+1]), true
		}
	}
	for _, source := range sources {
		for key, value := range entries(resolve(source)) {
			if !seen[key.Value] {
				pairs, seen[key.Value] = append(pairs, key, value), true
			}
		}
	}
	return pairs
}

// Expand copies a tree with its aliases and merge keys resolved, so that an edit of the copy changes one place.
func Expand(n *yaml.Node) *yaml.Node {
	n = resolve(n)
	children := n.Content
	if n.Kind == yaml.MappingNode {
		children = merged(n)
	}
	out := *n
	out.Anchor, out.Content = "", nil
	for _, c := range children {
		out.Content = append(out.Content, Expand(c))
	}
	return &out
}

// isMerge is false for a << with anything but mappings, which is then reported like any unknown key.
func isMerge(key, value *yaml.Node) bool {
	if key.Tag != tagMerge {
		return false
	}
	for _, source := range asList(resolve(value)) {
		if resolve(source).Kind != yaml.MappingNode {
			return false
		}
	}
	return true
}

// asList lets one item stand for a list of it.
func asList(n *yaml.Node) []*yaml.Node {
	if n.Kind == yaml.SequenceNode {
		return n.Content
	}
	return []*yaml.Node{n}
}

// child follows keys down from n. It is nil if one is missing.
func child(n *yaml.Node, keys ...string) *yaml.Node {
	for _, want := range keys {
		parent := n
		n = nil
		for key, value := range entries(parent) {
			if key.Value == want {
				n = value
				break
			}
		}
	}
	return n
}

// textAt is the scalar below keys, or "".
func textAt(n *yaml.Node, keys ...string) string {
	n = child(n, keys...)
	if tagOf(n) == tagNull {
		return ""
	}
	return n.Value
}
