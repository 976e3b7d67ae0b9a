package importer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/api/v1beta1"
)

// WriteJSON writes the RouteSets as one Kubernetes List.
func WriteJSON(w io.Writer, all []Imported) error {
	list := struct {
		APIVersion string              `json:"apiVersion"`
		Kind       string              `json:"kind"`
		Items      []*v1beta1.RouteSet `json:"items"`
	}{"v1", "List", make([]*v1beta1.RouteSet, len(all))}
	for i, imported := range all {
		list.Items[i] = imported.RouteSet
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(list)
}

// WriteYAML writes one document for each RouteSet, under a comment that names its sources.
func WriteYAML(w io.Writer, all []Imported) error {
	if len(all) == 0 {
		return nil
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	for _, imported := range all {
		data, err := json.Marshal(imported.RouteSet)
		if err != nil {
			return err
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		node, err := yamlNode(decoder)
		if err != nil {
			return err
		}
		// TypeMeta has kind first, and manifests apiVersion.
		node.Content = slices.Concat(node.Content[2:4], node.Content[:2], node.Content[4:])
		var lines []string
		for _, ref := range imported.Sources {
			lines = append(lines, "From "+strings.Trim(fmt.Sprintf("%+q", ref), `"`))
		}
		node.HeadComment = strings.Join(lines, "\n")
		if err := encoder.Encode(node); err != nil {
			return err
		}
	}
	return encoder.Close()
}

// yamlNode reads one JSON value and keeps the order of its fields, so that a rule's matches come before its actions.
func yamlNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.MappingNode
		if token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for decoder.More() {
			child, err := yamlNode(decoder)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = decoder.Token()
	case json.Number:
		node.Value = token.String()
	case string:
		// A block scalar does not keep every mix of blanks and line ends, and << unquoted is a merge key.
		if strings.ContainsAny(token, "\n\r\t\u0085\u2028\u2029") || token == "<<" {
			node.Value, node.Style = token, yaml.DoubleQuotedStyle
			break
		}
		err = node.Encode(token)
	default:
		err = node.Encode(token)
	}
	return node, err
}
