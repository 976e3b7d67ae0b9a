package lint_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/analysis/lint"
	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

var update = flag.Bool("update", false, "rewrite the .txt files of testdata")

func compile(t testing.TB, yaml string) *mesh.Model {
	objects, found, err := manifest.Load([]string{"-"}, manifest.Options{Namespace: "shop", Stdin: strings.NewReader(yaml)})
	require.NoError(t, err)
	require.Empty(t, found)
	return pipeline.Model(mesh.DefaultOptions(), false, objects)
}

// Each YAML file of testdata is linted with testdata/base, and has its findings in the .txt beside it.
// A RouteSet whose name starts with ok must have none, and any other at least one.
func TestFindings(t *testing.T) {
	base, err := os.ReadFile("testdata/base")
	require.NoError(t, err)
	files, err := filepath.Glob("testdata/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			input, err := os.ReadFile(file)
			require.NoError(t, err)
			model := compile(t, string(input)+"---\n"+string(base))
			var got strings.Builder
			faulty := map[string]bool{}
			for _, d := range lint.All(model) {
				faulty[d.Object.Name], d.File = true, ""
				fmt.Fprintf(&got, "line %d: %s\n", d.Line, d)
			}
			for h := range model.Hosts() {
				if lint.OwnsRules(h) {
					assert.Equal(t, !strings.HasPrefix(h.Name, "ok"), faulty[h.Name], "findings about %s", h.ID)
				} else {
					assert.Empty(t, lint.Host(model, h), h.ID)
				}
			}
			golden := strings.TrimSuffix(file, ".yaml") + ".txt"
			if *update {
				require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o644))
			}
			want, err := os.ReadFile(golden)
			require.NoError(t, err)
			assert.Equal(t, string(want), got.String())
		})
	}
}

const httpPort = `ports: [{name: http, port: 80}]`

func TestManifestsWithoutWorkloadsAreClean(t *testing.T) {
	service := testbed.ServiceYAML("shop/web", "selector: {app: web}\n"+httpPort)
	assert.Empty(t, lint.All(compile(t, service+testbed.RouteSetYAML("shop/web", `routes:
- {matches: [{from: {service: admin, revision: v7}}, {from: {stack: staff}}], to: [{revision: v3}]}
- {matches: [{cookies: {beta: {}}}], to: [{revision: v2}], mirror: {revision: v4}}`))))
}

func TestAnUnknownStackIsReportedOnlyBesideRunningPods(t *testing.T) {
	found := lint.All(compile(t, "{apiVersion: v1, kind: Pod, metadata: {name: web-1}}\n"+
		testbed.RouteSetYAML("shop/web", `routes: [{matches: [{from: {stack: staf}}], respond: {status: 200}}]`)))
	require.Len(t, found, 1)
	assert.Equal(t, "spec.routes[0].matches[0].from.stack", found[0].Field)
}

// misspelt is n services with their Deployments, and for each a RouteSet that gets a service, a revision and a caller wrong.
func misspelt(n int) string {
	var b strings.Builder
	for i := range n {
		name := fmt.Sprintf("app-%d-web", i)
		b.WriteString(testbed.ServiceYAML("shop/"+name, "selector: {app: "+name+", team: a}\n"+httpPort))
		b.WriteString(testbed.RouteSetYAML("shop/"+name, fmt.Sprintf(
			`routes: [{matches: [{from: {service: app-%[1]d-wb}}], to: [{service: app-%[1]d-wbe}, {revision: stabel}]}]`, i)))
		fmt.Fprintf(&b, "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s},"+
			" spec: {template: {metadata: {labels: {app: %[1]s, team: a, version: stable}}}}}\n", name)
	}
	return b.String()
}

func TestSuggestionsAmongManyNames(t *testing.T) {
	found := lint.All(compile(t, misspelt(300)))
	require.Len(t, found, 900)
	for _, d := range found {
		want := d.Object.Name
		if d.Code == "revision-without-pods" {
			want = "stable"
		}
		require.Equal(t, fmt.Sprintf("did you mean %q?", want), d.Fix, d)
	}
}

func manyRules(format string) string {
	var b strings.Builder
	for i := range 500 {
		fmt.Fprintf(&b, "- "+format+"\n", i, i+1)
	}
	return testbed.RouteSetYAML("shop/web", "routes:\n"+b.String()+"- {matches: [{path: {exact: /r7/a/1}}], respond: {status: 200}}")
}

var ruleShapes = map[string]string{
	"prefixes":  `{matches: [{path: {segmentPrefix: /r%d}}], respond: {status: 200, body: "%d"}}`,
	"regexps":   `{matches: [{path: {regexp: '/r%d/\w+/\d+'}}], respond: {status: 200, body: "%d"}}`,
	"redirects": `{matches: [{path: {segmentPrefix: /r%d}}], redirect: {prefix: /new%d}}`,
}

func TestTheBudgetCovers500Rules(t *testing.T) {
	for name, format := range ruleShapes {
		found := lint.All(compile(t, manyRules(format)))
		require.Len(t, found, 1, name)
		assert.Equal(t, "spec.routes[500]", found[0].Field, name)
		assert.Contains(t, found[0].Cause, "spec.routes[7] takes", name)
	}
}

func BenchmarkAll(b *testing.B) {
	inputs := map[string]string{
		"10000 misspelt":        misspelt(10_000),
		"500 chained redirects": manyRules(`{matches: [{path: {exact: /r%d}}], redirect: {path: /r%d}}`),
	}
	for name, format := range ruleShapes {
		inputs["500 "+name] = manyRules(format)
	}
	for name, yaml := range inputs {
		b.Run(name, func(b *testing.B) {
			model := compile(b, yaml)
			for b.Loop() {
				require.False(b, diag.Has(lint.All(model), diag.Invalid))
			}
		})
	}
}
