package inject

import (
	"bytes"
	"encoding/json"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/pkg/manifest"
)

// changesNothing reports whether the edit would only replace the first items of list by equal ones.
func (e edit) changesNothing(list *yaml.Node) bool {
	count := len(e.drop)
	if count == 0 || count != len(e.add) || e.drop[count-1] != count-1 {
		return false
	}
	items, err := e.items()
	return err == nil && sameData(items, &yaml.Node{Kind: yaml.SequenceNode, Content: list.Content[:count]})
}

// removesList reports whether the edit leaves the list empty. Its key then goes too.
func (e edit) removesList() bool { return len(e.add) == 0 && len(e.drop) == e.length }

// sameData reports whether kubectl would read both nodes alike.
func sameData(a, b *yaml.Node) bool {
	first, firstErr := manifest.Document{Node: a}.JSON()
	second, secondErr := manifest.Document{Node: b}.JSON()
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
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

// lastLeaf is the scalar, alias or empty collection with which the text of n ends.
func lastLeaf(n *yaml.Node) *yaml.Node {
	for len(n.Content) > 0 {
		n = n.Content[len(n.Content)-1]
	}
	return n
}

func isBlockScalar(n *yaml.Node) bool {
	return n != nil && n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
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
