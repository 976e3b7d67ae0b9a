package routetest_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/analysis/routetest"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/internal/testing/routegen"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/mesh"
)

func shop(t testing.TB) *mesh.Model {
	t.Helper()
	model, err := routegen.Compile(routegen.Services + testbed.RouteSetYAML("shop/web", `routes:
- {name: old, matches: [{path: {exact: /old}}], redirect: {path: /new}}
- {matches: [{path: {exact: /lost}}], to: [{service: absent}]}
- {matches: [{path: {exact: /split}}], to: [{service: a}, {service: b}, {service: c, stack: depot}], timeoutMillis: 5}
- {name: rest, addHeaders: [x-a=2], to: [{service: a}], retry: {conditions: [reset, "409"]}}`))
	require.NoError(t, err)
	return model
}

func parse(t testing.TB, text string) *routetest.File {
	t.Helper()
	f, err := routetest.Parse("t", []byte(text), "shop")
	require.NoError(t, err, text)
	return f
}

func run(t testing.TB, model *mesh.Model, text string) *routetest.Report {
	t.Helper()
	return routetest.Run(model, []*routetest.File{parse(t, text)}, routetest.AllRouteSets)
}

func TestExpectations(t *testing.T) {
	model := shop(t)
	for _, c := range []struct{ request, expect, mismatches string }{
		{"url: web/old", "rule: old, status: 301, location: 'http://web/new'", ""},
		{"url: web/old", "rule: 0", ""},
		{"url: web/old", "rule: 1, to: shop/a", "rule to"},
		{"url: web/old", "rule: old, status: 301, exact: true", "location"},
		{"url: other", "rule: none, status: 404, exact: true", ""},
		{"url: web/lost", "to: shop/absent", "to"},
		{"url: web/split", "to: {shop/a: 33.33, shop/b: 33.33, depot/c: 33.33, shop/d: 0}, port: [8080, 80]", ""},
		{"url: web/split", "to: {shop/a: 33, shop/b: 33, depot/c: 34}, port: 80, timeoutMillis: 0", "to port timeoutMillis"},
		{"url: web, headers: {X-A: 1}", "headers: {X-A: [1, 2], x-b: null}, retry: {attempts: 2, conditions: [reset, 409]}", ""},
		{"url: web", "headers: {x-a: null}, status: 200", "status headers"},
		{"url: web", "", "expect"},
		{"url: web", "exact: true", "expect"},
	} {
		var keys []string
		result := run(t, model, "tests: [{request: {"+c.request+"}, expect: {"+c.expect+"}}]").Tests[0]
		for _, m := range result.Mismatches {
			keys = append(keys, m.Key)
		}
		assert.Equal(t, c.mismatches, strings.Join(keys, " "), c)
		assert.Equal(t, c.mismatches == "", result.Passed, c)
	}
}

func TestFlawsHavePlaces(t *testing.T) {
	bomb := "tests:\n- &t {request: {url: web, headers: {"
	for i := range 200 {
		bomb += fmt.Sprintf("h%d: [%s], ", i, strings.Repeat("1,", 200))
	}
	for text, want := range map[string]string{
		"":             "t: it holds no tests",
		"tests: []":    "t:1:1: it holds no tests",
		"tests: {}":    "t:1:8: expected a list",
		"- url: web":   "t:1:1: expected keys and values",
		"tests: [":     "t: yaml: line 1",
		"tests: [~]":   "t:1:9: the test has no request.url",
		"a: 1\n---\nb": "second document",
		"tests:\n- request: {url: web}\n  expect: {stauts: 1}":           `t:3:12: unknown key "stauts"; did you mean "status"?`,
		"tests:\n- request: {url: web}\n  expect: {status: 1.5}":         "t:3:20: expected a whole number",
		"tests:\n- request: {url: web, url: b}":                          `t:2:23: the key "url" is repeated`,
		"tests:\n- request: {url: web, from: front}":                     "t:2:12: workload",
		"tests:\n- request: {url: web, gateway: true, from: shop/front}": "takes no from",
		"tests:\n- request: {url: /x}":                                   "t:2:12: URL",
		bomb + "}}}\n" + strings.Repeat("- *t\n", 200):                   "aliases expand too far",
	} {
		_, err := routetest.Parse("t", []byte(text), "shop")
		assert.ErrorContains(t, err, want)
	}
}

func TestReport(t *testing.T) {
	report := run(t, shop(t), "\ufefftests:\r\n"+
		"- {request: {url: web}, expect: {rule: rest}}\r\n"+
		"- {name: \"<\\e>\", request: {url: web/old}, expect: {status: 302}}\r\n")
	text := report.Text(term.Style{})
	for _, want := range []string{
		"FAIL t:3:3: <\\x1b>\n    status: want 302, got 301\n", "match routes[0] old", "No test reaches:\n    shop/web routes[1] (<stdin>:14)\n",
		"1 passed, 1 failed; 2 of 4 rules reached",
	} {
		assert.Contains(t, text, want)
	}
	data, err := report.JUnit()
	require.NoError(t, err)
	var junit struct {
		Tests    int      `xml:"tests,attr"`
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal(data, &junit))
	assert.Equal(t, 2, junit.Tests)
	require.Len(t, junit.Failures, 1)
	assert.Contains(t, junit.Failures[0], "match routes[0] old")

	elsewhere := []*routetest.File{parse(t, "tests: [{request: {url: a}, expect: {to: shop/a}}]")}
	assert.Empty(t, routetest.Run(shop(t), elsewhere, routetest.AddressedRouteSets).Untested)
}

func TestUpdateKeepsCommentsAndLayout(t *testing.T) {
	const before = `# top
from: shop/front # caller

tests:
  # first
  - request: {url: web/old} # moved
    expect: # later

  # second
  - request:
      url: web/x
    expect:
      status: 301
      # who
      to: # split
        shop/b: 100 # all
      path: /x # kept
# end
`
	const after = `# top
from: shop/front # caller

tests:
  # first
  - request: {url: web/old} # moved
    expect: # later
      rule: old
      status: 301
      location: http://web/new
      exact: true

  # second
  - request:
      url: web/x
    expect:
      # who
      # all
      to: shop/a # split
      path: /x # kept
# end
`
	for _, ending := range []string{"\n", "\r\n"} {
		text, updated, err := parse(t, strings.ReplaceAll(before, "\n", ending)).Update(shop(t))
		require.NoError(t, err)
		assert.Equal(t, 2, updated)
		assert.Equal(t, strings.ReplaceAll(after, "\n", ending), string(text))
	}
	_, _, err := parse(t, "tests: [{request: {url: web}, expect: &e {to: shop/a}}, {request: {url: web/old}, expect: *e}]").Update(shop(t))
	assert.ErrorContains(t, err, "t:1:57: cannot update")
}

// TestRecordedTestsPass records one mesh's outcomes, and then updates them to another's.
func TestRecordedTestsPass(t *testing.T) {
	for seed := range uint64(15) {
		g, text := routegen.New(seed), "tests:\n"
		for range 20 {
			r := g.Request(g.Caller(), "h")
			text += fmt.Sprintf("- request: {method: %s, url: %q, headers: {origin: 'https://one.example'}}\n",
				r.Method, strings.ToValidUTF8(r.URL, ""))
		}
		for range 2 {
			model, err := routegen.Compile(routegen.Services + routegen.YAML("h", g.Spec()))
			require.NoError(t, err)
			updated, _, err := parse(t, text).Update(model)
			require.NoError(t, err)
			text = string(updated)
			report := run(t, model, text)
			require.Equal(t, 20, report.Passed, report.Text(term.Style{}))
		}
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("d/sub/.git", 0o700))
	for _, name := range []string{
		"d/a.yaml", "d/a.routetest", "d/b.yaml", "d/sub/c.routetest", "d/sub/.#c.routetest", "d/sub/.git/x.routetest",
	} {
		require.NoError(t, os.WriteFile(name, nil, 0o600))
	}
	require.NoError(t, os.Symlink("d", "link"))
	for paths, want := range map[string]string{
		"d link":              "d/a.routetest d/sub/c.routetest",
		"link":                "link/a.routetest link/sub/c.routetest",
		"d/a.yaml d/b.yaml -": "d/a.routetest",
		"d/sub/c.routetest":   "d/sub/c.routetest",
	} {
		found, err := routetest.Find(strings.Fields(paths))
		require.NoError(t, err)
		assert.Equal(t, want, filepath.ToSlash(strings.Join(found, " ")))
	}
	_, err := routetest.Find([]string{"absent.routetest"})
	assert.Error(t, err)
}

func FuzzParse(f *testing.F) {
	model := shop(f)
	f.Add("from: shop/a\ntests:\n- request: {url: web/split, headers: {a: [1]}} # c\n  expect:\n    to: {shop/a: 1}\n" +
		"\n- &t {request: {url: web}}\n- *t\n")
	f.Fuzz(func(t *testing.T, text string) {
		file, err := routetest.Parse("t", []byte(text), "shop")
		if err != nil {
			return
		}
		if updated, _, err := file.Update(model); err == nil {
			assert.Zero(t, run(t, model, string(updated)).Failed, "%s", updated)
		}
	})
}
