package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

const head = "apiVersion: rio.cattle.io/v1beta1\nkind: RouteSet\nmetadata: {name: web}\n"

const canary = head + `spec:
  routes:
  - matches:
    - headers:
        x.user: {exact: "é/😀"}
    to:
    - {service: web, weight: 90}
    - {service: web, revision: v2, weight: 10}
    websocket: false
`

func writeFiles(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

// loadText gives the objects with all findings, their Problems included.
func loadText(t testing.TB, text string, opts Options) ([]*object.Object, []diag.Diagnostic) {
	t.Helper()
	opts.Stdin = strings.NewReader(text)
	objects, found, err := Load([]string{"-"}, opts)
	require.NoError(t, err)
	for _, o := range objects {
		found = append(found, diag.Problems(o)...)
	}
	return objects, found
}

func places(found []diag.Diagnostic) []string {
	var all []string
	for _, d := range found {
		all = append(all, strings.TrimSpace(fmt.Sprintf("%d:%d %s %s", d.Line, d.Column, d.Code, d.Field)))
	}
	return all
}

func refs(objects []*object.Object) []string {
	var all []string
	for _, o := range objects {
		all = append(all, o.String())
	}
	return all
}

func valueOf[T any](t testing.TB, o *object.Object) T {
	t.Helper()
	value, ok := o.Value.(T)
	require.True(t, ok, "%s is a %T", o, o.Value)
	return value
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	var want v1beta1.RouteSet
	require.NoError(t, yaml.UnmarshalStrict([]byte(canary), &want))
	data, err := yaml.YAMLToJSON([]byte(canary))
	require.NoError(t, err)
	asJSON := string(data)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(canary)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":     canary,
		"crlf":      strings.ReplaceAll("---\n"+canary+"---\n", "\n", "\r\n"),
		"bom":       "\uFEFF" + canary,
		"utf-16":    utf16,
		"empty":     "# a\n---\n---\n\n--- # b\n" + canary + "...\n---\nnull\n---",
		"directive": "%YAML 1.1\n---\n" + canary,
		"unrelated": "replicas: 3\n---\n- a\n---\napiVersion: v1\nkind: ConfigMap\n---\n" + canary,
		"yaml 1.1":  strings.Replace(canary, "false", "no", 1),
		"merge": strings.NewReplacer(
			"{service: web, weight", "&web {service: web, weight",
			"{service: web, rev", "{<<: *web, rev",
		).Replace(canary),
		"list": "apiVersion: v1\nkind: List\nitems:\n- " + strings.ReplaceAll(canary, "\n", "\n  "),
		"exported": strings.Replace(canary, "web}",
			`web, clusterName: "", creationTimestamp: 2018-08-01T00:00:00Z, managedFields: [{fieldsV1: {"f:spec": {}}}]}`, 1) +
			"status: {other: 1}\n",
		"json":         asJSON,
		"json escapes": strings.NewReplacer("😀", `\ud83d\ude00`, "/", `\/`, ",", ",\n\t").Replace(asJSON),
		"json stream":  `{"a": 1}` + "\n" + asJSON,
		"json array":   "[" + asJSON + "]",
		"typed list": `{"apiVersion": "rio.cattle.io/v1beta1", "kind": "RouteSetList", "items": [` +
			strings.Replace(asJSON, `"kind":"RouteSet",`, "", 1) + "]}",
	} {
		t.Run(name, func(t *testing.T) {
			objects, found := loadText(t, text, Options{Namespace: "shop"})
			require.Empty(t, found)
			require.Equal(t, []string{"RouteSet shop/web"}, refs(objects))
			got := valueOf[*v1beta1.RouteSet](t, objects[0])
			assert.Equal(t, want.Spec, got.Spec)
			assert.Equal(t, "shop", got.Namespace)
			assert.Contains(t, objects[0].Locate("spec.routes[0].matches[0].headers[x.user].regexp").Text, "x.user")
		})
	}
}

func TestFindings(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	rule := head + "spec:\n  routes:\n  - "
	for _, c := range []struct{ text, want, says string }{
		{rule + "mathces: []", "6:5 unknown-field spec.routes[0].mathces", `did you mean "matches"?`},
		{rule + "retry: {conditions: [503]}", "6:26 wrong-type spec.routes[0].retry.conditions[0]", `quote it: "503"`},
		{rule + "fault: {abort: {grpcStatus: 14}}", "6:21 wrong-type spec.routes[0].fault.abort.grpcStatus", `quote it: "14"`},
		{rule + "matches: [{query: {a: {exact: yes}}}]", "6:28 wrong-type spec.routes[0].matches[0].query[a].exact", `quote it: "yes"`},
		{rule + "matches: [{headers: {a: }}]", "6:26 wrong-type spec.routes[0].matches[0].headers[a]", "write {}"},
		{rule + "timeoutMillis: 2s", "6:5 wrong-type spec.routes[0].timeoutMillis", "whole number"},
		{rule + "to: {service: a}", "6:5 wrong-type spec.routes[0].to", "a list"},
		{rule + "name: a\n    name: b", "7:5 duplicate-key spec.routes[0].name", "twice"},
		{"a: b\n---\n" + rule + "name: a\n   to: []\n\n# end\n", "9:4 syntax", "indentation"},
		{head + "spec:\n\troutes: []\n", "5:1 syntax", "tabs"},
		{"{\n  \"a\": 1\n  \"b\": 2}", "3:3 syntax", "JSON"},
		{head + "# caf\xe9\n", "4:6 bad-encoding", "UTF-8"},
		{head + "---\n" + head, "7:12 duplicate-object metadata.name", "<stdin>:3:12"},
		{strings.Replace(head, "RouteSet", "Routeset", 1), "2:1 unknown-kind", `did you mean "RouteSet"?`},
		{strings.Replace(head, "v1beta1", "v1", 1), "1:1 unknown-kind", rioVersion},
		{strings.Replace(head, "cattle", "catle", 1), "1:1 unknown-kind", rioVersion},
		{strings.Replace(head, "name", "nme", 1), "3:1 missing-name", "metadata.name"},
		{"apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec: {new: 1, ports: [{port: http}]}",
			"4:25 wrong-type spec.ports[0].port", "whole number"},
		{bomb, "1:1 alias-limit", "aliases"},
		{"a: &a [*a]", "1:1 alias-limit", "themselves"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, found := loadText(t, c.text, Options{})
			require.Equal(t, []string{c.want}, places(found))
			assert.Contains(t, found[0].String(), c.says)
		})
	}
}

func TestAllProblemsComeAtOnce(t *testing.T) {
	objects, found := loadText(t, head+"spec:\n  routes:\n  - {too: [], websocket: 1, name: kept}\n  - timeoutMillis: -1", Options{})
	require.Len(t, found, 3)
	assert.Equal(t, "spec.routes[1].timeoutMillis", found[2].Field)
	assert.Equal(t, "kept", valueOf[*v1beta1.RouteSet](t, objects[0]).Spec.Routes[0].Name)
}

func TestBuiltInKinds(t *testing.T) {
	objects, found := loadText(t, `
{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {jobTemplate: {spec: {template: {metadata: {labels: {version: 1.0}}}}}}}
---
{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: b}, data: {tls.crt: YQ==}, stringData: {tls.key: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: opaque}}
---
{apiVersion: serving.knative.dev/v1, kind: Service, metadata: {name: other}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: c}}
`, Options{})
	require.Empty(t, found)
	require.Equal(t, []string{"CronJob default/a", "Secret default/b", "Namespace c"}, refs(objects))
	assert.Equal(t, map[string]string{"version": "1.0"}, valueOf[*corev1.PodTemplate](t, objects[0]).Template.Labels)
	assert.Equal(t, map[string][]byte{"tls.crt": []byte("a"), "tls.key": []byte("b")}, valueOf[*corev1.Secret](t, objects[1]).Data)
}

func TestDirectories(t *testing.T) {
	named := func(name string) string { return strings.Replace(head, "web", name, 1) }
	dir := writeFiles(t, map[string]string{
		"a.yaml": named("a"), "sub/b.YML": named("b"), "..2024/c.yaml": named("c"),
		".a.yaml.swp": "\x00", "a.yaml~": named("a"), "#a.yaml#": named("a"), ".git/x.yaml": "{", "notes.txt": named("d"),
	})
	for link, target := range map[string]string{
		"..data": "..2024", "c.yaml": "..data/c.yaml", "sub/loop": "..", "z.yaml": "a.yaml", ".#a.yaml": "nowhere",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	objects, found, err := Load([]string{dir, filepath.Join(dir, "a.yaml"), filepath.Join(dir, "notes.txt")}, Options{})
	require.NoError(t, err)
	assert.Empty(t, found)
	assert.Equal(t, []string{"RouteSet default/a", "RouteSet default/c", "RouteSet default/b", "RouteSet default/d"}, refs(objects))

	_, _, err = Load([]string{filepath.Join(dir, "none")}, Options{})
	require.ErrorIs(t, err, os.ErrNotExist)

	require.NoError(t, os.Truncate(filepath.Join(dir, "a.yaml"), maxFileBytes+1))
	_, found, err = Load([]string{dir}, Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"1:1 file-too-large"}, places(found))
}

func TestRereadingKeepsUnchangedDocuments(t *testing.T) {
	other := strings.Replace(head, "web", "other", 1)
	before := readText("f", canary, Options{}, nil)
	after := readText("f", other+"---\n"+canary, Options{}, before)
	assert.Same(t, before.Objects[0].Value, after.Objects[1].Value)
	assert.Equal(t, 4, before.Objects[0].Locate("spec").Line)
	assert.Equal(t, 8, after.Objects[1].Locate("spec").Line)
}

func TestDocuments(t *testing.T) {
	text := "tests: []\n---\nkind: List\nitems:\n- &a {apiVersion: x/v1, kind: A, metadata: {name: a}, on: on, at: 2020-01-01}\n"
	documents, found, err := Documents([]string{"-"}, Options{Stdin: strings.NewReader(text)})
	require.NoError(t, err)
	require.Empty(t, found)
	require.Len(t, documents, 2)
	assert.Empty(t, documents[0].Kind)
	data, err := documents[1].JSON()
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "x/v1", "kind": "A", "metadata": {"name": "a"}, "on": true, "at": "2020-01-01"}`, string(data))
	assert.Equal(t, "<stdin>:5:45", documents[1].Locate("metadata.name").String())
	assert.Equal(t, 5, documents[1].Node.Line)
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		canary, shopStack, meshObjects(1), `{"kind": "List", "items": [{"a": [1, null]}]}`, "a: &a {b: 1}\nc: {<<: [*a]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, found := loadText(t, text, Options{})
		for _, d := range found {
			require.Positive(t, d.Line, d)
			require.NotEmpty(t, d.Fix, d)
		}
		for _, o := range objects {
			require.Positive(t, o.Locate("spec.routes[0]").Line)
		}
	})
}
