package inject

import (
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/pkg/manifest"
)

// edited is a copy of the document with its edits made.
func (t target) edited() (*yaml.Node, error) {
	root := manifest.Expand(t.Node)
	for _, e := range t.edits {
		// What holds the sidecar would be one long line in flow style.
		for depth := range len(t.spec) + 1 {
			child(root, t.spec[:depth]...).Style = 0
		}
		items, err := e.items()
		if err != nil {
			return nil, err
		}
		spec := child(root, t.spec...)
		key, list := entry(spec, e.key)
		if key == nil {
			key, list = scalar(e.key), &yaml.Node{}
			spec.Content = append(spec.Content, key, list)
		}
		for i, item := range list.Content {
			if !slices.Contains(e.drop, i) {
				items.Content = append(items.Content, item)
			}
		}
		if list.LineComment != "" {
			key.LineComment = list.LineComment
		}
		*list = *items
		if len(list.Content) == 0 {
			at := slices.Index(spec.Content, key)
			spec.Content = slices.Delete(spec.Content, at, at+2)
		}
	}
	return root, nil
}

// addType lets an item of a typed list stand alone.
func (t target) addType(n *yaml.Node) {
	for _, field := range [][2]string{{"kind", t.Kind}, {"apiVersion", t.APIVersion}} {
		if field[1] != "" && n.Kind == yaml.MappingNode && child(n, field[0]) == nil {
			n.Content = slices.Insert(n.Content, 0, scalar(field[0]), scalar(field[1]))
		}
	}
}

// items is what the edit adds, as a list with the fields in the order of their Go types.
func (e edit) items() (*yaml.Node, error) {
	text, err := json.Marshal(append([]any{}, e.add...))
	if err != nil {
		return nil, err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	restyle(document.Content[0])
	return document.Content[0], nil
}

// restyle turns JSON into plain YAML. Short strings keep their quotes, as kubectl reads no, on and the like as booleans.
func restyle(n *yaml.Node) {
	if n.Kind != yaml.ScalarNode || len(n.Value) > len("yes") {
		n.Style = 0
	}
	for i, c := range n.Content {
		restyle(c)
		if n.Kind == yaml.MappingNode && i%2 == 0 {
			c.Style = 0
		}
	}
}

// entry finds a key that is written in a mapping, and its value.
func entry(n *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; n != nil && n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == name {
			return n.Content[i], n.Content[i+1]
		}
	}
	return nil, nil
}

func child(n *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		_, n = entry(n, name)
	}
	return n
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func encode(n *yaml.Node) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(n); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}
