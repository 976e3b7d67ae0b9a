package inject

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The parser says only where a node starts. This file finds the lines that it covers.

const whiteSpace = " \t\n" + unicodeBreaks

var (
	dash         = regexp.MustCompile(`^ *-[` + whiteSpace + `]`)
	doubleQuoted = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"`)
	singleQuoted = regexp.MustCompile(`'(?:[^']|'')*'`)
	// keepHeader is that of a block scalar whose text includes the blank lines after it.
	keepHeader = regexp.MustCompile(`[|>]\d?\+`)
)

// index is the line on which n starts, from 0 in the section.
func (s section) index(n *yaml.Node) int { return min(n.Line-s.first, len(s.lines)-1) }

func depthOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// startsLine reports whether a key is written the usual way: first on its line, and with its colon after it.
func (s section) startsLine(key *yaml.Node) bool {
	line := s.lines[s.index(key)]
	name, _, hasColon := strings.Cut(line, ":")
	return hasColon && depthOf(line) == key.Column-1 && strings.Trim(name, " \t\"'") == key.Value
}

// dashLine is the line of a list item's dash, which may be above the item.
func (s section) dashLine(item *yaml.Node) int {
	i := s.index(item)
	for i > 0 && !dash.MatchString(s.lines[i]) {
		i--
	}
	return i
}

// dashDepth is the indentation of the dashes below a key, or that of the key if it has none.
func (s section) dashDepth(key, value *yaml.Node) int {
	if value.Kind != yaml.SequenceNode || value.Style&yaml.FlowStyle != 0 {
		return key.Column - 1
	}
	return depthOf(s.lines[s.dashLine(value.Content[0])])
}

// end is the index after the last line of n, whose key or dash has the given depth. Comments after it are not included.
func (s section) end(n *yaml.Node, depth int) int {
	leaf := lastLeaf(n)
	end := s.leafEnd(leaf)
	for i := end; i < len(s.lines); i++ {
		content := strings.Trim(s.lines[i], whiteSpace)
		switch {
		case content == "" || content[0] == '#':
		// The parser lets a flow collection close at any depth.
		case depthOf(s.lines[i]) > depth || strings.ContainsAny(content[:1], "]},"):
			end = i + 1
		default:
			return s.blockScalarEnd(end, depth, leaf)
		}
	}
	return s.blockScalarEnd(end, depth, leaf)
}

// blockScalarEnd moves end past the last lines of a block scalar, which can look like comments or be blank.
func (s section) blockScalarEnd(end, depth int, leaf *yaml.Node) int {
	if !isBlockScalar(leaf) {
		return end
	}
	return s.skipTrailing(end, depth, leaf)
}

// leafEnd is the index after the last line of a leaf, or after the first line of a block scalar.
// Indentation does not tell, because the parser lets quoted text and flow collections continue at any depth.
func (s section) leafEnd(leaf *yaml.Node) int {
	var pattern *regexp.Regexp
	switch {
	case isBlockScalar(leaf):
		return s.index(leaf) + 1
	case leaf.Style&yaml.DoubleQuotedStyle != 0:
		pattern = doubleQuoted
	case leaf.Style&yaml.SingleQuotedStyle != 0:
		pattern = singleQuoted
	default:
		words := strings.FieldsFunc(regexp.QuoteMeta(leaf.Value), func(r rune) bool { return strings.ContainsRune(whiteSpace, r) })
		pattern = regexp.MustCompile(strings.Join(words, "["+whiteSpace+"]+"))
	}
	start := s.index(leaf)
	firstLine := []rune(s.lines[start])
	offset := len(string(firstLine[:min(leaf.Column-1, len(firstLine))]))
	if match := pattern.FindStringIndex(s.textFrom(start)[offset:]); match != nil {
		offset += match[1]
	}
	end := start + 1
	for offset > len(s.lines[end-1]) {
		offset -= len(s.lines[end-1])
		end++
	}
	return end
}

func (s section) textFrom(line int) string {
	offset := 0
	for _, skipped := range s.lines[:line] {
		offset += len(skipped)
	}
	return s.text[offset:]
}

// skipTrailing moves end past the comments and blank lines that belong with the leaf above them.
// Those are the ones deeper than depth, and every blank line after a block scalar that keeps them.
func (s section) skipTrailing(end, depth int, leaf *yaml.Node) int {
	keepsBlanks := isBlockScalar(leaf) &&
		(keepHeader.MatchString(s.lines[s.index(leaf)]) || strings.HasSuffix(leaf.Value, "\n\n"))
	for i := end; i < len(s.lines); i++ {
		content := strings.Trim(s.lines[i], whiteSpace)
		if content != "" && content[0] != '#' {
			break
		}
		if depthOf(s.lines[i]) > depth || content == "" && keepsBlanks {
			end = i + 1
		}
	}
	return end
}
