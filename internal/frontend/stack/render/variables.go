// Package render fills in a stack file's variables and runs it as a Go template, within fixed limits.
// A template sees its answers and nothing else: no files and no environment.
package render

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/drone/envsubst/v2"
)

const (
	maxSourceBytes = 1 << 20
	maxOutputBytes = 4 << 20
	maxActions     = 10_000
	// maxEditBytes bounds the forms that edit a value, such as ${A#x}, whose cost is not linear.
	maxEditBytes = 256
	maxNesting   = 16
)

// Error is why a stack file cannot be rendered.
type Error struct {
	Code, Cause, Fix string
	// Line is in the stack file.
	Line int
}

func (e *Error) Error() string { return e.Cause }

func overLimit(cause string) *Error {
	return &Error{Code: "template-limit", Cause: cause, Fix: "simplify the template, or split the stack"}
}

func tooLarge() *Error {
	return overLimit(fmt.Sprintf("the template grows beyond %d MiB", maxOutputBytes>>20))
}

// Output is rendered text that knows where its lines came from.
type Output struct {
	Text  string
	lines []int
}

// SourceLine is the line of the input that gave a line of Text.
func (o Output) SourceLine(line int) int {
	if len(o.lines) == 0 {
		return line
	}
	return o.lines[min(max(line, 1), len(o.lines))-1]
}

// Render substitutes the variables of source and then runs it.
func Render(source string, values map[string]string) (Output, *Error) {
	if len(source) > maxSourceBytes {
		return Output{}, overLimit(fmt.Sprintf("the template is larger than %d MiB", maxSourceBytes>>20))
	}
	var text strings.Builder
	var filled Output
	for i, line := range strings.SplitAfter(source, "\n") {
		s := substitution{rest: line, values: values}
		line, err := s.until(false, 0)
		if err == nil && text.Len()+len(line) > maxOutputBytes {
			err = tooLarge()
		}
		if err != nil {
			err.Line = i + 1
			return Output{}, err
		}
		text.WriteString(line)
		for range max(strings.Count(line, "\n"), 1) {
			filled.lines = append(filled.lines, i+1)
		}
	}
	filled.Text = text.String()
	if !strings.Contains(filled.Text, "{{") {
		return filled, nil
	}
	return execute(filled, values)
}

// substitution reads the variables of one line.
type substitution struct {
	rest   string
	values map[string]string
	spent  int
}

var variable = regexp.MustCompile(`^\$\{(#?)(\w+)(:?[-=+?])?`)

// until expands text up to the end of the line, or up to a closing brace.
func (s *substitution) until(brace bool, depth int) (string, *Error) {
	var out strings.Builder
	for s.rest != "" {
		switch {
		case brace && s.rest[0] == '}':
			s.rest = s.rest[1:]
			return out.String(), nil
		case strings.HasPrefix(s.rest, "${"):
			value, err := s.variable(depth + 1)
			if err != nil {
				return "", err
			}
			s.spent += len(value)
			if s.spent > maxOutputBytes {
				return "", tooLarge()
			}
			out.WriteString(value)
		case strings.HasPrefix(s.rest, "$$"):
			out.WriteByte('$')
			s.rest = s.rest[2:]
		default:
			out.WriteByte(s.rest[0])
			s.rest = s.rest[1:]
		}
	}
	if brace {
		return "", badVariable("a ${ is not closed on its line")
	}
	return out.String(), nil
}

func badVariable(cause string) *Error {
	return &Error{Code: "bad-template", Cause: cause, Fix: "write ${NAME} or ${NAME:-default}, or $${ for the text ${"}
}

func (s *substitution) variable(depth int) (string, *Error) {
	match := variable.FindStringSubmatch(s.rest)
	if match == nil || depth > maxNesting {
		return "", badVariable("this ${ names no variable, or is nested too deeply")
	}
	s.rest = s.rest[len(match[0]):]
	word, err := s.until(true, depth)
	if err != nil {
		return "", err
	}
	name, operator := match[2], match[3]
	value, set := s.values[name]
	if strings.HasPrefix(operator, ":") {
		operator, set = operator[1:], value != ""
	}
	switch {
	case operator == "" && match[1]+word != "":
		return edit(match[0]+word+"}", value)
	case operator == "?" && !set:
		return "", &Error{Code: "missing-answer", Cause: strings.TrimSpace(name + " has no answer. " + word), Fix: "give an answer for " + name}
	case operator == "+" && set, (operator == "-" || operator == "=") && !set:
		return word, nil
	}
	return value, nil
}

func edit(expression, value string) (result string, bad *Error) {
	if len(expression) > maxEditBytes || len(value) > maxEditBytes || strings.Count(expression, "$") > 1 {
		return "", overLimit(fmt.Sprintf("a form that edits a value takes at most %d bytes, and no $", maxEditBytes))
	}
	defer func() {
		// The library slices without checking, as for a negative length.
		if recover() != nil {
			bad = badVariable(expression + " is out of range")
		}
	}()
	result, err := envsubst.Eval(expression, func(string) string { return value })
	if err != nil {
		return "", badVariable(expression + " is not a variable")
	}
	return result, nil
}
