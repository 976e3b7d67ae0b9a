package manifest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
)

// keyAliases are a stack file's own names for fields. Each holds wherever its field exists.
var keyAliases = map[string]string{"match": "matches", "timeout": "timeoutMillis", "delay": "delayMillis", "percent": "percentage"}

// serviceKeys are those of a service that affect routing.
var serviceKeys = []string{"expose", "ports", "sidekicks", "revisions", "weight", "promote"}

// expander rewrites the nodes of a stack file into an API type's object form, keeping their positions.
type expander struct{ reporter }

func (e *expander) expand(n *yaml.Node, t reflect.Type) *yaml.Node {
	if tagOf(n) == tagNull {
		return n
	}
	switch t.Kind() { //nolint:exhaustive // Other kinds have one form.
	case reflect.Pointer:
		return e.expand(n, t.Elem())
	case reflect.Slice:
		list := nodeAt(n, yaml.SequenceNode)
		for i, item := range asList(n) {
			mark := e.enter("[", strconv.Itoa(i), "]")
			item = resolve(item)
			if tagOf(item) == tagNull {
				e.report("wrong-type", "this item is empty", "fill it in or remove it")
			}
			list.Content = append(list.Content, e.expand(item, t.Elem()))
			e.leave(mark)
		}
		return list
	case reflect.Map:
		if n.Kind == yaml.MappingNode {
			return e.dictionary(n, t.Elem())
		}
	case reflect.Struct:
		if n.Kind == yaml.ScalarNode {
			n = e.short(n, t)
		}
		if n.Kind == yaml.MappingNode {
			return e.object(n, t)
		}
	case reflect.Int, reflect.Int64, reflect.Float64, reflect.Bool:
		if tagOf(n) == tagString {
			return e.unquote(n)
		}
	}
	return n
}

// unquote reads durations, percentages, and values that were quoted around a variable.
func (e *expander) unquote(n *yaml.Node) *yaml.Node {
	bare := nodeAt(n, yaml.ScalarNode)
	bare.Value = n.Value
	if d, err := time.ParseDuration(n.Value); err == nil && d%time.Millisecond == 0 && strings.HasSuffix(string(e.path), "Millis") {
		bare.Value = strconv.FormatInt(d.Milliseconds(), 10)
	} else if path := string(e.path); strings.HasSuffix(path, "ercentage") || strings.HasSuffix(path, "weight") {
		bare.Value = strings.TrimSuffix(n.Value, "%")
	}
	return bare
}

func (e *expander) dictionary(n *yaml.Node, item reflect.Type) *yaml.Node {
	out, seen := nodeAt(n, yaml.MappingNode), map[string]bool{}
	for key, value := range entries(n) {
		mark := e.enter("[", key.Value, "]")
		if seen[key.Value] {
			e.repeated(key)
		} else if tagOf(value) == tagNull && item == reflect.TypeFor[v1beta1.StringMatch]() {
			e.report("wrong-type", "this matcher is empty", "give it a value, or write {} for any")
		}
		seen[key.Value], out.Content = true, append(out.Content, key, e.expand(value, item))
		e.leave(mark)
	}
	return out
}

func (e *expander) object(n *yaml.Node, t reflect.Type) *yaml.Node {
	s := shapeOf(t)
	out, seen := nodeAt(n, yaml.MappingNode), map[string]bool{}
	revision := t == reflect.TypeFor[v1beta1.ServiceRevision]()
	service := revision || s.fields["expose"] != nil
	spec := nodeAt(n, yaml.MappingNode)
	for key, value := range entries(n) {
		name := s.nameOf(key.Value)
		mark := e.enter(".", name)
		switch f := s.fields[name]; {
		case revision && name == "spec":
			e.report("unknown-field", "a revision in a stack file has no spec", "move its keys up one level")
		case revision && name != "weight" && name != "promote":
			spec.Content = append(spec.Content, key, value)
		case service && !slices.Contains(serviceKeys, name):
			if f == nil && diag.DidYouMean(name, serviceKeys, "") != "" {
				e.unknownField(name, serviceKeys)
			} else {
				value = nil
			}
		case f == nil:
			e.unknownField(name, s.stackNames())
		case seen[name]:
			e.repeated(key)
		case tagOf(value) == tagNull && (name == "matches" || t == reflect.TypeFor[v1beta1.Match]()):
			e.report("wrong-type", "this condition is empty, so it would take every request", "give it a value or remove it")
		case name == "addHeaders" && value.Kind == yaml.MappingNode:
			value = e.headerList(value)
		default:
			value = e.expand(value, f.typ)
		}
		seen[name] = true
		if value != nil && (!revision || name == "weight" || name == "promote") {
			out.Content = append(out.Content, textNode(key, name), value)
		}
		e.leave(mark)
	}
	if revision {
		mark := e.enter(".spec")
		out.Content = append(out.Content, textNode(n, "spec"), e.object(spec, s.fields["spec"].typ))
		e.leave(mark)
	}
	return out
}

func (e *expander) headerList(n *yaml.Node) *yaml.Node {
	list := nodeAt(n, yaml.SequenceNode)
	for key, value := range entries(n) {
		if value.Kind != yaml.ScalarNode {
			e.wrongType(value, "text for "+key.Value, "give one value")
		}
		list.Content = append(list.Content, textNode(key, key.Value+"="+value.Value))
	}
	return list
}

// short gives the object form of a string. A part that its place has no field for is then reported as unknown.
func (e *expander) short(n *yaml.Node, t reflect.Type) *yaml.Node {
	var value any
	var err error
	switch reflect.Zero(t).Interface().(type) {
	case v1beta1.Match:
		value = v1beta1.Match{Path: v1beta1.PathMatch{StringMatch: parseMatcher(n.Value)}}
	case v1beta1.StringMatch, v1beta1.PathMatch:
		value = parseMatcher(n.Value)
		if n.Value == "*" && strings.Contains(string(e.path), ".cors.allowOrigins") {
			value = v1beta1.StringMatch{Exact: &n.Value}
		}
	case v1beta1.WeightedDestination, v1beta1.Destination, v1beta1.Mirror, v1beta1.ServiceSource:
		value, err = parseDestination(n.Value)
	case v1beta1.Redirect, v1beta1.Rewrite:
		value, err = parseLocation(n.Value)
	case v1beta1.ExposedPort, v1beta1.PortBinding:
		value, err = parsePort(n.Value)
	default:
		return n
	}
	if err != nil {
		e.report("bad-short-form", describe(n)+" is not in the short form", fmt.Sprintf("write %v", err))
		return nodeAt(n, yaml.MappingNode)
	}
	data, _ := json.Marshal(value) // These types hold only text and numbers.
	roots, _ := parseJSON(string(data))
	moveTo(roots[0], n)
	return roots[0]
}

// nameOf gives the field that a snake_case key or an alias stands for, or else the key.
func (s *shape) nameOf(key string) string {
	if s.fields[keyAliases[key]] != nil {
		return keyAliases[key]
	}
	folded := strings.ReplaceAll(key, "_", "")
	for _, name := range s.names {
		if strings.EqualFold(name, folded) {
			return name
		}
	}
	return key
}

func (s *shape) stackNames() []string {
	names := slices.Clone(s.names)
	for alias, name := range keyAliases {
		if s.fields[name] != nil {
			names = append(names, alias)
		}
	}
	slices.Sort(names)
	return names
}

func nodeAt(at *yaml.Node, kind yaml.Kind, content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: kind, Line: at.Line, Column: at.Column, Content: content}
}

func textNode(at *yaml.Node, text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tagString, Style: yaml.DoubleQuotedStyle, Value: text, Line: at.Line, Column: at.Column}
}

func moveTo(n, at *yaml.Node) {
	n.Line, n.Column = at.Line, at.Column
	for _, c := range n.Content {
		moveTo(c, at)
	}
}
