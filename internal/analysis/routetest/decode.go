package routetest

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/pkg/diag"
)

const nullTag = "!!null"

// maxNodes bounds what a file's aliases may expand to.
const maxNodes = 2_000_000

// decoder fills values from nodes. Unlike the YAML library's, it places each flaw to the column and suggests keys.
type decoder struct {
	path  string
	nodes int
	flaws []error
}

func (d *decoder) flaw(at *yaml.Node, text string) {
	const shown = 100
	if len(d.flaws) < shown {
		d.flaws = append(d.flaws, fmt.Errorf("%s:%d:%d: %s", d.path, at.Line, at.Column, text))
	}
}

func (d *decoder) decode(n *yaml.Node, v reflect.Value) {
	d.nodes++
	if d.nodes > maxNodes {
		if d.nodes == maxNodes+1 {
			d.flaw(n, "the file's aliases expand too far; write the values out")
		}
		return
	}
	n = resolve(n)
	scalar := n.Kind == yaml.ScalarNode
	switch kind := v.Kind(); {
	case n.Tag == nullTag:
	case scalar && v.Type() == reflect.TypeFor[shares]():
		v.Set(reflect.ValueOf(shares{n.Value: 100}))
	case kind == reflect.Struct || kind == reflect.Map:
		d.mapping(n, v)
	case kind == reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode {
			items = []*yaml.Node{n}
			if v.Type().Elem().Kind() == reflect.Struct {
				d.flaw(n, "expected a list")
				return
			}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			d.decode(item, v.Index(i))
		}
	case scalar && kind == reflect.String:
		v.SetString(n.Value)
	case !scalar || v.CanInt() && n.Tag != "!!int" || n.Decode(v.Addr().Interface()) != nil:
		d.flaw(n, "expected "+describeKind(kind))
	}
}

func describeKind(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}

func (d *decoder) mapping(n *yaml.Node, v reflect.Value) {
	if n.Kind != yaml.MappingNode {
		d.flaw(n, "expected keys and values")
		return
	}
	var known []string
	if v.Kind() == reflect.Map {
		v.Set(reflect.MakeMap(v.Type()))
	} else {
		known = keysOf(v.Type())
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := resolve(pair[0]).Value
		switch at := slices.Index(known, key); {
		case seen[key]:
			d.flaw(pair[0], fmt.Sprintf("the key %q is repeated; remove one", key))
		case known == nil:
			value := reflect.New(v.Type().Elem()).Elem()
			d.decode(pair[1], value)
			v.SetMapIndex(reflect.ValueOf(key), value)
		case at < 0:
			d.flaw(pair[0], fmt.Sprintf("unknown key %q; %s", key, diag.DidYouMean(key, known, "use one of: "+strings.Join(known, ", "))))
		default:
			d.decode(pair[1], v.Field(at))
		}
		seen[key] = true
	}
}

// keysOf lists the key of each field of a struct.
func keysOf(t reflect.Type) []string {
	var keys []string
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		keys = append(keys, key)
	}
	return keys
}

func resolve(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// indexOf returns the place of a key among the contents of a mapping, or -1. The mapping may be nil.
func indexOf(mapping *yaml.Node, key string) int {
	for i := 0; mapping != nil && i < len(mapping.Content); i += 2 {
		if resolve(mapping.Content[i]).Value == key {
			return i
		}
	}
	return -1
}

// valueOf returns the value of a key, or nil.
func valueOf(mapping *yaml.Node, key string) *yaml.Node {
	if at := indexOf(mapping, key); at >= 0 {
		return mapping.Content[at+1]
	}
	return nil
}
