package routetest

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/routeset/xds/internal/term"
)

// shownUntested bounds the untested rules that the text lists. The JSON has all.
const shownUntested = 50

// Text renders the report for people.
func (r *Report) Text(style term.Style) string {
	var b strings.Builder
	for i := range r.Tests {
		if test := &r.Tests[i]; !test.Passed {
			fmt.Fprintf(&b, "%s %s: %s\n", style.Red("FAIL"), term.Safe(test.Position.String()), style.Bold(term.Safe(test.Name)))
			for line := range strings.Lines(test.details(style)) {
				b.WriteString(strings.TrimRight("    "+line, " \n") + "\n")
			}
			b.WriteString("\n")
		}
	}
	if len(r.Untested) > 0 {
		b.WriteString(style.Yellow("No test reaches:") + "\n")
		for _, rule := range r.Untested[:min(len(r.Untested), shownUntested)] {
			text := rule.String()
			if rule.RouteSet.Name != "" {
				text = rule.RouteSet.String() + " " + text
			}
			fmt.Fprintf(&b, "    %s\n", term.Safe(text))
		}
		if more := len(r.Untested) - shownUntested; more > 0 {
			fmt.Fprintf(&b, "    and %d more, which -o json lists\n", more)
		}
		b.WriteString("\n")
	}
	summary, paint := fmt.Sprintf("%d passed, %d failed", r.Passed, r.Failed), style.Green
	if r.Updated > 0 {
		summary += fmt.Sprintf(", %d updated", r.Updated)
	}
	if r.Failed > 0 {
		paint = style.Red
	}
	fmt.Fprintf(&b, "%s; %d of %d rules reached\n", paint(summary), r.Rules-len(r.Untested), r.Rules)
	return b.String()
}

func (r *Result) mismatches() []string {
	var lines []string
	for _, m := range r.Mismatches {
		if m.Key == "status" && m.Got == "0" {
			m.Got = "none, as the proxy forwards the request"
		}
		lines = append(lines, term.Safe(fmt.Sprintf("%s: want %s, got %s", m.Key, m.Want, m.Got)))
	}
	return lines
}

func (r *Result) details(style term.Style) string {
	return strings.Join(r.mismatches(), "\n") + "\n\n" + r.Explanation.Text(style)
}

type (
	junitCounts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
	}
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		junitCounts
		Cases []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		File    string        `xml:"file,attr"`
		Line    int           `xml:"line,attr"`
		Failure *junitFailure `xml:"failure"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// JUnit renders the report as JUnit XML, with a suite for each file.
func (r *Report) JUnit() ([]byte, error) {
	report := junitReport{junitCounts: junitCounts{len(r.Tests), r.Failed}}
	for i := range r.Tests {
		test := &r.Tests[i]
		if i == 0 || test.File != r.Tests[i-1].File {
			report.Suites = append(report.Suites, junitSuite{Name: test.File})
		}
		suite, c := &report.Suites[len(report.Suites)-1], junitCase{Name: test.Name, Class: test.File, File: test.File, Line: test.Line}
		if !test.Passed {
			c.Failure = &junitFailure{strings.Join(test.mismatches(), "; "), test.details(term.Style{})}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, text), err
}
