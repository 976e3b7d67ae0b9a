package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// parseJSON reads a stream of JSON values. The YAML parser refuses some of
// what JSON tools write: surrogate pairs, and one value after another.
func parseJSON(text string) ([]*yaml.Node, *flaw) {
	// Tokens carry no usable offsets for errors and no bound on depth, so check the syntax first.
	for check := json.NewDecoder(strings.NewReader(text)); ; {
		err := check.Decode(new(json.RawMessage))
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			end := len(strings.TrimRight(text, "\n"))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				end = min(max(int(syntax.Offset)-1, 0), end)
			}
			line, column := lineAndColumn(text[:end])
			return nil, &flaw{"syntax", "this is not valid JSON: " + err.Error(), "check the commas, quotes and brackets here", line, column}
		}
	}
	r := jsonReader{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1, column: 1}
	r.decoder.UseNumber()
	var roots []*yaml.Node
	for r.decoder.More() {
		roots = append(roots, r.value())
	}
	return roots, nil
}

// jsonReader builds nodes from JSON that is known to be valid.
type jsonReader struct {
	text                 string
	decoder              *json.Decoder
	offset, line, column int
}

func (r *jsonReader) value() *yaml.Node {
	for end := int(r.decoder.InputOffset()); r.offset < end || strings.IndexByte(" \t\n,:", r.text[r.offset]) >= 0; r.offset++ {
		if c := r.text[r.offset]; c == '\n' {
			r.line, r.column = r.line+1, 1
		} else if utf8.RuneStart(c) {
			r.column++
		}
	}
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	token, _ := r.decoder.Token()
	switch token := token.(type) {
	case json.Delim:
		n.Kind = yaml.MappingNode
		if token == '[' {
			n.Kind = yaml.SequenceNode
		}
		for r.decoder.More() {
			n.Content = append(n.Content, r.value())
		}
		_, _ = r.decoder.Token()
	case string:
		n.Tag, n.Value = tagString, token
		if _, ambiguous := booleans[token]; ambiguous {
			n.Style = yaml.DoubleQuotedStyle
		}
	case json.Number:
		n.Value = token.String()
	case bool:
		n.Tag, n.Value = tagBool, strconv.FormatBool(token)
	default:
		n.Tag, n.Value = tagNull, "null"
	}
	return n
}

// toJSON converts a node as kubectl would before it sends it.
func toJSON(n *yaml.Node) ([]byte, error) {
	value, err := plain(n)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func plain(n *yaml.Node) (value any, err error) {
	switch n = resolve(n); tagOf(n) {
	case tagMap:
		fields := map[string]any{}
		for key, child := range entries(n) {
			if _, twice := fields[key.Value]; twice {
				return nil, fmt.Errorf("the key %q is given twice", key.Value)
			}
			fields[key.Value], err = plain(child)
			if err != nil {
				return nil, err
			}
		}
		return fields, nil
	case tagList:
		items := make([]any, len(n.Content))
		for i, child := range n.Content {
			items[i], err = plain(child)
			if err != nil {
				return nil, err
			}
		}
		return items, nil
	case tagString:
		return n.Value, nil
	case tagBool:
		return booleans[n.Value], nil
	}
	err = n.Decode(&value)
	return value, err
}
