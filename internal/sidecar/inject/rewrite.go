package inject

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/routeset/xds/pkg/manifest"
)

// jsonStart finds JSON, which kubectl does not take as part of a stream of YAML.
var jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)

// errUnsafe is for lines that do not hold the documents that the parser placed in them. It also ends a line at U+2028, for one.
var errUnsafe = errors.New("this cannot be rewritten without loss; " +
	"remove repeated keys and directives, and write Unicode line separators as escapes")

// rewrite returns the section with its edits made. It changes only the lines of the sidecar where
// that gives the right documents. Flow style, JSON and shared anchors make it write the section anew.
func (s section) rewrite(targets []target) (string, error) {
	text := strings.Join(s.lines, "")
	isJSON := jsonStart.MatchString(text)
	if !isJSON && !slices.ContainsFunc(targets, func(t target) bool { return len(t.edits) > 0 }) {
		return text, nil
	}
	wanted := make([]*yaml.Node, len(targets))
	for i, t := range targets {
		var err error
		wanted[i], err = t.edited()
		if err != nil {
			return "", err
		}
	}
	if !isJSON {
		if holds(text, wanted) {
			return text, nil
		}
		if spliced, err := s.splice(targets); err != nil || holds(spliced, wanted) {
			return spliced, err
		}
	}
	original := make([]*yaml.Node, len(targets))
	for i, t := range targets {
		original[i] = t.Node
	}
	if !holds(text, original) {
		return "", errUnsafe
	}
	documents := make([]string, len(wanted))
	for i, n := range wanted {
		targets[i].addType(n)
		var err error
		documents[i], err = encode(n)
		if err != nil {
			return "", err
		}
	}
	if marker.MatchString(text) {
		documents = slices.Insert(documents, 0, "")
	}
	return strings.Join(documents, "---\n"), nil
}

// holds reports whether kubectl would read text as the wanted documents.
func holds(text string, wanted []*yaml.Node) bool {
	documents, findings, err := manifest.Documents([]string{"-"}, manifest.Options{Stdin: strings.NewReader(text)})
	return err == nil && findings == nil && slices.EqualFunc(documents, wanted, func(d manifest.Document, n *yaml.Node) bool {
		got, gotErr := d.JSON()
		want, wantErr := manifest.Document{Node: n}.JSON()
		return gotErr == nil && wantErr == nil && bytes.Equal(got, want)
	})
}

// patch replaces the lines from start up to end, which count from 0 in the section.
type patch struct {
	start, end int
	text       string
}

// splice makes the edits in the text as if it were in block style. The caller checks the outcome.
func (s section) splice(targets []target) (string, error) {
	var patches []patch
	for _, t := range targets {
		for _, e := range t.edits {
			key, spec := entry(child(t.Node, t.spec[:len(t.spec)-1]...), "spec")
			if spec == nil || spec.Kind != yaml.MappingNode {
				continue
			}
			more, err := s.patches(key, spec, e)
			if err != nil {
				return "", err
			}
			patches = append(patches, more...)
		}
	}
	slices.SortStableFunc(patches, func(a, b patch) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var out strings.Builder
	at := 0
	for _, p := range patches {
		out.WriteString(strings.Join(s.lines[at:max(at, p.start)], "") + p.text)
		at = max(at, p.end)
	}
	return out.String() + strings.Join(s.lines[at:], ""), nil
}

func (s section) patches(specKey, spec *yaml.Node, e edit) ([]patch, error) {
	items, err := e.items()
	if err != nil {
		return nil, err
	}
	text := ""
	if len(e.add) > 0 {
		text, err = encode(items)
		if err != nil {
			return nil, err
		}
	}
	key, list := entry(spec, e.key)
	if key == nil {
		// A new list goes after the containers, with their dashes' depth.
		key, list = entry(spec, "containers")
		if key == nil {
			key, list = specKey, spec
		}
		at := s.end(key, key.Column-1, true)
		return []patch{{at, at, indent(e.key+":\n", key.Column-1) + indent(text, s.dashDepth(key, list))}}, nil
	}
	depth, below := s.dashDepth(key, list), s.index(key)+1
	patches := []patch{{below, below, indent(text, depth)}}
	if len(e.add) == 0 && len(e.drop) == e.length {
		patches[0].start--
	}
	for _, i := range e.drop {
		if i < len(list.Content) {
			patches = append(patches, patch{start: s.index(list.Content[i]), end: s.end(list.Content[i], depth, false)})
		}
	}
	return patches, nil
}

func (s section) index(n *yaml.Node) int { return min(max(n.Line-s.first, 0), len(s.lines)-1) }

// dashDepth is the indentation of a list's dashes.
func (s section) dashDepth(key, list *yaml.Node) int {
	if list.Kind != yaml.SequenceNode || len(list.Content) == 0 {
		return key.Column - 1
	}
	return depthOf(s.lines[s.index(list.Content[0])])
}

func depthOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// end is the index after the last line of the key or list item that starts at n with the given indentation.
// A key's list may have its dashes at the key's own depth. Comments at that depth belong to what follows.
func (s section) end(n *yaml.Node, depth int, isKey bool) int {
	end := s.index(n) + 1
	for i := end; i < len(s.lines); i++ {
		switch content := strings.TrimSpace(s.lines[i]); {
		case content == "":
		case content[0] == '#':
			if isKey && depthOf(s.lines[i]) > depth {
				end = i + 1
			}
		case depthOf(s.lines[i]) > depth, isKey && depthOf(s.lines[i]) == depth && (content == "-" || strings.HasPrefix(content, "- ")):
			end = i + 1
		default:
			return end
		}
	}
	return end
}

func indent(text string, depth int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.Repeat(" ", depth) + line)
	}
	return out.String()
}
