package importer_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/importer"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func inputs(t testing.TB) map[string]string {
	paths, err := filepath.Glob("testdata/*/input.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	all := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		all[filepath.Dir(path)] = string(data)
	}
	return all
}

func documents(t require.TestingT, text string) []manifest.Document {
	docs, _, err := manifest.Documents([]string{"-"}, manifest.Options{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	return docs
}

func mustImport(t require.TestingT, docs []manifest.Document, publish ...string) ([]importer.Imported, []diag.Diagnostic) {
	all, found, err := importer.Import(docs, importer.Options{Options: mesh.DefaultOptions(), Publish: publish})
	require.NoError(t, err)
	return all, found
}

// convert imports docs, and checks that both forms of the output load as the same valid RouteSets.
func convert(t require.TestingT, docs []manifest.Document, publish ...string) (string, []diag.Diagnostic) {
	all, found := mustImport(t, docs, publish...)
	var asYAML, asJSON bytes.Buffer
	require.NoError(t, importer.WriteYAML(&asYAML, all))
	require.NoError(t, importer.WriteJSON(&asJSON, all))
	for _, text := range []string{asYAML.String(), asJSON.String()} {
		objects, bad, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(text)})
		require.NoError(t, err)
		require.Empty(t, bad, text)
		require.Len(t, objects, len(all), text)
		for i, o := range objects {
			require.Empty(t, o.Problems, text)
			require.JSONEq(t, marshal(t, all[i].RouteSet.Spec), marshal(t, o.Value.(*v1beta1.RouteSet).Spec))
		}
	}
	return asYAML.String(), found
}

func marshal(t require.TestingT, value any) string {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func TestGolden(t *testing.T) {
	for dir, input := range inputs(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			// An input may end with the Gateways to publish.
			_, publish, _ := strings.Cut(input, "# --publish ")
			got, found := convert(t, documents(t, input), strings.Fields(publish)...)
			for _, d := range found {
				d.File = "input.yaml"
				got += "# " + d.String() + "\n"
			}
			path := filepath.Join(dir, "output.yaml")
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
			}
			want, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.Equal(t, string(want), got)
		})
	}
}

func TestOrderOfDocumentsDoesNotMatter(t *testing.T) {
	all := inputs(t)
	rapid.Check(t, func(t *rapid.T) {
		docs := documents(t, all[rapid.SampledFrom(slices.Sorted(maps.Keys(all))).Draw(t, "case")])
		want, wantFound := mustImport(t, docs)
		got, gotFound := mustImport(t, rapid.Permutation(docs).Draw(t, "order"))
		require.Equal(t, want, got)
		require.Equal(t, wantFound, gotFound)
	})
}

// eachObject visits the JSON objects in value whose keys the API chooses.
func eachObject(path string, value any, visit func(path string, object map[string]any)) {
	switch value := value.(type) {
	case map[string]any:
		visit(path, value)
		for key, member := range value {
			freeForm := []string{"labels", "sourceLabels", "matchLabels", "set", "add", "withoutHeaders", "queryParams"}
			if _, isObject := member.(map[string]any); isObject && slices.Contains(freeForm, key) ||
				key == "headers" && strings.Contains(path, ".match[") || path+"."+key == "spec.selector" {
				continue
			}
			eachObject(path+"."+key, member, visit)
		}
	case []any:
		for i, item := range value {
			eachObject(fmt.Sprintf("%s[%d]", path, i), item, visit)
		}
	}
}

// A field from a later version of an API, put anywhere, is named itself or as part of something that is left out.
func TestNoUnknownFieldGoesUnreported(t *testing.T) {
	for dir, input := range inputs(t) {
		docs := documents(t, input)
		for i, doc := range docs {
			var tree map[string]any
			data, err := doc.JSON()
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &tree))
			if !strings.Contains(doc.APIVersion, "networking") || doc.Name == "unreadable" {
				continue
			}
			eachObject("spec", tree["spec"], func(path string, object map[string]any) {
				object["novel"] = 1
				changed := slices.Clone(docs)
				changed[i] = documents(t, marshal(t, tree))[0]
				delete(object, "novel")
				_, found := mustImport(t, changed)
				assert.True(t, slices.ContainsFunc(found, func(d diag.Diagnostic) bool {
					return d.Object.Name == doc.Name && string(d.Object.Kind) == doc.Kind &&
						d.Code != "import-differs" && d.Code != "import-assumed" && strings.HasPrefix(path+".novel", d.Field)
				}), "%s: %s %s: %s.novel", dir, doc.Kind, doc.Name, path)
			})
		}
	}
}

// Wherever an unknown field could be a condition, the backend behind it gets no request.
func TestUnknownConditionNeverWidens(t *testing.T) {
	for _, source := range []string{
		`{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: web}, spec: {@hosts: [web], http: [
		  {@match: [{@uri: {@prefix: /a}, headers: {x: {@exact: b}}}], route: [{destination: {@host: guarded}}]}]}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web},
		  spec: {@parentRefs: [{@group: "", kind: Service, name: web}], rules: [
		  {@matches: [{@path: {@value: /a}, headers: [{@name: x, value: b}]}], backendRefs: [{@name: guarded, port: 80}]}]}}`,
		`{apiVersion: gateway.networking.k8s.io/v1, kind: GRPCRoute, metadata: {name: web},
		  spec: {@parentRefs: [{@name: edge}], hostnames: [a.example.com], rules: [
		  {@matches: [{@method: {@service: a}}], backendRefs: [{name: guarded, port: 80}]}]}}`,
	} {
		parts := strings.Split(strings.ReplaceAll(source, "\t", ""), "@")
		clean, found := convert(t, documents(t, strings.Join(parts, "")))
		require.Contains(t, clean, "guarded")
		require.False(t, diag.Has(found, diag.Error), found)
		for i := 1; i < len(parts); i++ {
			text := strings.Join(parts[:i], "") + "novel: 1, " + strings.Join(parts[i:], "")
			got, found := convert(t, documents(t, text))
			assert.NotContains(t, got, "guarded", text)
			assert.True(t, diag.Has(found, diag.Error), text)
		}
	}
}

func TestSubsetIsCheckedAgainstEveryKindOfWorkload(t *testing.T) {
	const routes = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
---
{apiVersion: networking.istio.io/v1, kind: DestinationRule, metadata: {name: web},
 spec: {host: web, subsets: [{name: v1, labels: {version: v1}}]}}
---
{apiVersion: networking.istio.io/v1, kind: VirtualService, metadata: {name: web},
 spec: {hosts: [web], http: [{route: [{destination: {host: web, subset: v1}}]}]}}
---
`
	const labels = "labels: {app: web, version: v1, rio.cattle.io/revision: other}"
	const deployment, template = "apiVersion: apps/v1\nkind: Deployment\nspec: ", "{template: {metadata: {" + labels + "}}}"
	for workload, want := range map[string]string{
		"apiVersion: v1\nkind: Pod\nmetadata: {" + labels + "}": "disagree about Pod",
		deployment + template: "disagree about Deployment",
		"apiVersion: batch/v1\nkind: CronJob\nspec: {jobTemplate: {spec: " + template + "}}": "disagree about CronJob",
		deployment + "{template: {metadata: {labels: {version: 1}}}}":                        "spec.template.metadata.labels.version: the",
		deployment + "1": "spec: the value cannot be read",
	} {
		_, found := convert(t, documents(t, routes+workload))
		assert.True(t, slices.ContainsFunc(found, func(d diag.Diagnostic) bool { return strings.Contains(d.String(), want) }),
			"no %q in %v", want, found)
	}
}

func TestTooManyRulesAreRefused(t *testing.T) {
	var text strings.Builder
	text.WriteString("apiVersion: networking.istio.io/v1\nkind: VirtualService\nmetadata: {name: web}\nspec:\n  hosts: [web]\n  http:\n")
	for i := range v1beta1.MaxRules {
		fmt.Fprintf(&text, "  - {match: [{uri: {exact: /%d}}], route: [{destination: {host: web}}]}\n", i)
	}
	got, found := convert(t, documents(t, text.String()))
	assert.Empty(t, got)
	require.Len(t, found, 1)
	assert.Equal(t, "spec.hosts[0]", found[0].Field)
	assert.Contains(t, found[0].Cause, "the limit is")
}

func FuzzImport(f *testing.F) {
	for _, input := range inputs(f) {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, found := convert(t, documents(t, text))
		for _, d := range found {
			require.Positive(t, d.Line, d)
			require.NotEmpty(t, d.Fix, d)
		}
	})
}

// Byte-level fuzzing mostly breaks the YAML, so this swaps well-formed values into the sources instead.
func TestOddValuesGiveValidRouteSets(t *testing.T) {
	all := inputs(t)
	odd := []any{
		nil, "", "*", "/", "//", "a=b", "%", "(", "yes", "<<", "a\nb ", "\x7f", "é", "-1s", "1ns", "mesh",
		-1, 0, 1 << 20, 0.5, true,
		[]any{}, []any{nil}, []any{""}, []any{map[string]any{}}, map[string]any{},
	}
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		for _, doc := range documents(t, all[rapid.SampledFrom(slices.Sorted(maps.Keys(all))).Draw(t, "case")]) {
			var tree map[string]any
			data, err := doc.JSON()
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &tree))
			setters := map[string]func(any){}
			eachObject("", tree, func(path string, object map[string]any) {
				for key := range object {
					setters[path+"."+key] = func(value any) { object[key] = value }
				}
			})
			setters[rapid.SampledFrom(slices.Sorted(maps.Keys(setters))).Draw(t, "field")](rapid.SampledFrom(odd).Draw(t, "value"))
			text.WriteString("---\n" + marshal(t, tree) + "\n")
		}
		convert(t, documents(t, text.String()))
	})
}

func BenchmarkImport(b *testing.B) {
	for _, hosts := range []int{100, 1000} {
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			var text strings.Builder
			input := inputs(b)["testdata/istio-destination-rules"]
			for i := range hosts {
				text.WriteString("---\n" + strings.ReplaceAll(input, "web", fmt.Sprint("web", i)))
			}
			docs := documents(b, text.String())
			for b.Loop() {
				mustImport(b, docs)
			}
		})
	}
}
