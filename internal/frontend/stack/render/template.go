package render

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"time"
)

const (
	maxSteps = 100_000
	// maxTime is a backstop for few but costly steps. The step count is what replicas agree on.
	maxTime = 2 * time.Second
)

// meter is the writer of a running template. A marker is written before each of
// its steps, which is how the meter knows the current line and can stop the run.
type meter struct {
	markers      map[*byte]marker
	at           marker
	steps, spent int
	deadline     time.Time
	text         strings.Builder
	lines        []int
	source       Output
	breaks       []int
}

type marker struct {
	line    int
	literal bool
}

var templateError = regexp.MustCompile(`(?s)^template: [^:]*:(\d+)(?::\d+)?: (.*)`)

func execute(source Output, values map[string]string) (Output, *Error) {
	if strings.Count(source.Text, "{{") > maxActions {
		return Output{}, overLimit(fmt.Sprintf("the template has more than %d actions", maxActions))
	}
	m := &meter{markers: map[*byte]marker{}, source: source, deadline: time.Now().Add(maxTime), at: marker{line: 1}}
	for i := range len(source.Text) {
		if source.Text[i] == '\n' {
			m.breaks = append(m.breaks, i)
		}
	}
	t, err := template.New("stack").Option("missingkey=zero").Funcs(m.functions()).Parse(source.Text)
	if err == nil {
		for _, defined := range t.Templates() {
			m.instrument(defined.Root)
		}
		err = t.Execute(m, struct{ Values map[string]string }{values})
	}
	if err == nil {
		return Output{m.text.String(), m.lines}, nil
	}
	bad, limited := errors.AsType[*Error](err)
	if !limited {
		bad = &Error{Code: "bad-template", Cause: err.Error(), Fix: `correct the template, or write {{"{{"}} for the text {{`}
		if match := templateError.FindStringSubmatch(err.Error()); match != nil {
			m.at.line, _ = strconv.Atoi(match[1])
			bad.Cause = match[2]
		}
	}
	bad.Line = source.SourceLine(m.at.line)
	return Output{}, bad
}

func (m *meter) instrument(list *parse.ListNode) {
	if list == nil {
		return
	}
	var nodes []parse.Node
	mark := func(pos parse.Pos, literal bool) {
		text := []byte{0}
		before, _ := slices.BinarySearch(m.breaks, int(pos))
		m.markers[&text[0]] = marker{before + 1, literal}
		nodes = append(nodes, &parse.TextNode{NodeType: parse.NodeText, Pos: pos, Text: text})
	}
	mark(list.Pos, false) // Even an empty loop takes a step each round.
	for _, n := range list.Nodes {
		branch := &parse.BranchNode{}
		switch n := n.(type) {
		case *parse.IfNode:
			branch = &n.BranchNode
		case *parse.RangeNode:
			branch = &n.BranchNode
		case *parse.WithNode:
			branch = &n.BranchNode
		}
		m.instrument(branch.List)
		m.instrument(branch.ElseList)
		mark(n.Position(), n.Type() == parse.NodeText)
		nodes = append(nodes, n)
	}
	list.Nodes = nodes
}

// Write takes a marker or output.
func (m *meter) Write(p []byte) (int, error) {
	if len(p) == 1 {
		if at, ok := m.markers[&p[0]]; ok {
			m.at = at
			m.steps++
			return 1, m.spend(0)
		}
	}
	if err := m.spend(len(p)); err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(p)) {
		if m.text.Len() == 0 || strings.HasSuffix(m.text.String(), "\n") {
			m.lines = append(m.lines, m.source.SourceLine(m.at.line))
		}
		m.text.WriteString(line)
		if m.at.literal && strings.HasSuffix(line, "\n") {
			m.at.line++
		}
	}
	return len(p), nil
}

func (m *meter) spend(bytes int) error {
	m.spent += bytes
	if m.spent > maxOutputBytes {
		return tooLarge()
	}
	if m.steps > maxSteps || time.Now().After(m.deadline) {
		return overLimit(fmt.Sprintf("the template runs for more than %d steps or %s", maxSteps, maxTime))
	}
	return nil
}

var wideVerb = regexp.MustCompile(`%[^a-zA-Z%]*(\*|\d{3})`)

// functions replace each built-in that makes text with one that pays for it first.
func (m *meter) functions() template.FuncMap {
	size := func(args []any) (total int) {
		for _, arg := range args {
			total += len(fmt.Sprint(arg))
			if total > maxOutputBytes {
				break
			}
		}
		return total
	}
	metered := func(f func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			if err := m.spend(size(args)); err != nil {
				return "", err
			}
			return f(args...), nil
		}
	}
	onText := func(f func(string) string) func(...any) (string, error) {
		return metered(func(args ...any) string { return f(fmt.Sprint(args...)) })
	}
	return template.FuncMap{
		"print": metered(fmt.Sprint), "println": metered(fmt.Sprintln),
		"html": metered(template.HTMLEscaper), "js": metered(template.JSEscaper), "urlquery": metered(template.URLQueryEscaper),
		"quote": onText(strconv.Quote), "upper": onText(strings.ToUpper), "lower": onText(strings.ToLower), "trim": onText(strings.TrimSpace),
		"default": func(fallback any, value string) any {
			if value == "" {
				return fallback
			}
			return value
		},
		"splitList": func(separator, text string) ([]string, error) {
			if err := m.spend(len(text) + 16*strings.Count(text, separator)); err != nil {
				return nil, err
			}
			return strings.Split(text, separator), nil
		},
		"printf": func(format string, args ...any) (string, error) {
			if wideVerb.MatchString(format) {
				return "", overLimit("printf takes widths of at most 99")
			}
			// Each verb may name the largest argument.
			if err := m.spend(len(format) + strings.Count(format, "%")*(size(args)+16)); err != nil {
				return "", err
			}
			result := fmt.Sprintf(format, args...)
			return result, m.spend(len(result))
		},
	}
}
