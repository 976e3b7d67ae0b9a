package inject

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/routeset/xds/pkg/manifest"
)

// check runs a property with a fresh seed, which a failure prints and -rapid.seed sets, and then with a pinned one.
func check(t *testing.T, property func(*rapid.T)) {
	t.Run("fresh", rapid.MakeCheck(property))
	seed := flag.Lookup("rapid.seed").Value
	before := seed.String()
	require.NoError(t, seed.Set("1"))
	t.Run("pinned", rapid.MakeCheck(property))
	require.NoError(t, seed.Set(before))
}

// decoded gives each document's data. With a Config, it makes that Config's edits in the data.
func decoded(t require.TestingT, text string, c *Config) []any {
	// kubectl ends the last line itself. UTF-16 text is left as it is.
	if !strings.HasSuffix(text, "\n") && !strings.HasSuffix(text, "\r") && strings.ToValidUTF8(text, "") == text {
		text += "\n"
	}
	documents, findings, err := manifest.Documents([]string{"-"}, options(text))
	require.NoError(t, err)
	require.Empty(t, findings, text)
	var all []any
	for _, d := range documents {
		var data any
		if encoded, err := d.JSON(); err != nil {
			data = err.Error()
		} else if err := json.Unmarshal(encoded, &data); err != nil {
			data = string(encoded)
		}
		if fields, isObject := data.(map[string]any); isObject {
			// An item of a typed list may gain these.
			fields["apiVersion"], fields["kind"] = d.APIVersion, d.Kind
			if path, isWorkload := podPath(d); isWorkload && c != nil {
				p, refused := decodePod(d, path)
				require.Nil(t, refused)
				change, refused := c.change(p)
				require.Nil(t, refused)
				spec, _, err := unstructured.NestedFieldNoCopy(fields, slices.Concat(path, []string{"spec"})...)
				require.NoError(t, err)
				editData(t, spec.(map[string]any), change.edits)
			}
		}
		all = append(all, data)
	}
	return all
}

func editData(t require.TestingT, spec map[string]any, edits []edit) {
	for _, e := range edits {
		added, err := json.Marshal(e.add)
		require.NoError(t, err)
		var list []any
		require.NoError(t, json.Unmarshal(added, &list))
		before, _ := spec[e.key].([]any)
		for i, item := range before {
			if !slices.Contains(e.drop, i) {
				list = append(list, item)
			}
		}
		spec[e.key] = list
		if len(list) == 0 {
			delete(spec, e.key)
		}
	}
}

func requireInputPlusSidecar(t require.TestingT, c Config, input, output string) {
	stacks, _, err := readSections(manifest.Input{Path: "<stdin>"}, options(input))
	require.NoError(t, err)
	if c.MeshDisabled == nil {
		c.MeshDisabled = func(namespace string) bool { return disabledStacks(stacks)[namespace] }
	}
	require.Equal(t, decoded(t, input, &c), decoded(t, output, nil), "input:\n%s\noutput:\n%s", input, output)
}

const podHeader = "apiVersion: v1\nkind: Pod\n"

// lastValues end a list item in ways that make its last line hard to find. A > after a line feed stands for its indentation.
var lastValues = []string{
	"plain", "", "plain\n>  continued", "[]", "*text", "{a: b} # note",
	"|\n>  text\n>  # text", "|+\n>  text\n", "|+\n>  text", "|-\n>  - text\n>     ", "|2\n>    indented\n>  text",
	">\n>  folded\n>    deeper\n>  text", ">+\n>  folded\n",
	"\"quoted\n# text\"", "'it''s\n\n- text'", "[a,\nb\nc\n]", "[\n>  a, # note\n>]", "\"a\u2028b\"",
}

// drawSpec writes the entries of a pod's spec. With a sidecar, it is one that someone has since moved and edited.
func drawSpec(t *rapid.T, pad string, flow, sidecar bool) string {
	dash := pad + strings.Repeat(" ", rapid.IntRange(0, 3).Draw(t, "dash"))
	noise := rapid.SampledFrom([]string{"", "", "\n", "# left\n", pad + "# key\n", dash + "        # deep\n"})
	earlier := map[string][]string{"initContainers": {setupContainer, "xds-proxy"}, "volumes": volumeNames}
	var text strings.Builder
	for _, key := range rapid.Permutation([]string{"containers", "initContainers", "volumes", "imagePullSecrets"}).Draw(t, "keys") {
		names := []string{"a", "b"}[:rapid.IntRange(0, 2).Draw(t, "items")]
		if key == "containers" {
			names = append(names, "app")
		}
		if sidecar {
			names = rapid.Permutation(slices.Concat(names, earlier[key])).Draw(t, "order")
		}
		text.WriteString(noise.Draw(t, "before key"))
		if len(names) == 0 {
			empty := []string{"", pad + key + ":\n", pad + key + ": []\n", pad + key + ": null # none\n", pad + key + ": *list\n"}
			if !flow {
				empty = empty[:2]
			}
			text.WriteString(rapid.SampledFrom(empty).Draw(t, "empty"))
			continue
		}
		text.WriteString(pad + key + rapid.SampledFrom([]string{":\n", ": # why\n", ": &unused\n"}).Draw(t, "colon"))
		for _, name := range names {
			start := rapid.SampledFrom([]string{"- ", "-\n" + dash + "  ", "- # item\n" + dash + "  "}).Draw(t, "start")
			value := strings.ReplaceAll(rapid.SampledFrom(lastValues).Draw(t, "value"), "\n>", "\n"+dash+"  ")
			fmt.Fprintf(&text, "%s%s%sname: %s\n%[2]s  args: [inject]\n%[2]s  x: %[5]s\n", noise.Draw(t, "before item"), dash, start, name, value)
		}
	}
	return text.String() + noise.Draw(t, "after")
}

// drawManifest writes pods in one of the layouts that kubectl reads.
func drawManifest(t *rapid.T) string {
	const anchors = "x: [&text text, &list [{name: shared}]]\n"
	spec := drawSpec(t, "    ", rapid.Bool().Draw(t, "flow"), rapid.Bool().Draw(t, "sidecar"))
	pod := podHeader + anchors + "spec:\n" + spec
	const listHeader, itemHeader = "apiVersion: v1\n" + anchors + "items:\n", "- apiVersion: v1\n  kind: Pod\n"
	text := rapid.SampledFrom([]string{
		pod,
		"---\n" + pod + "...\n---\nkind: Other\n---\n" + pod,
		podHeader + anchors + "base: &base\n" + spec + "spec:\n  <<: *base\n  hostname: h\n",
		podHeader + anchors + "spec: &spec\n" + spec + "copy: *spec\n",
		listHeader + itemHeader + "  spec:\n" + spec + itemHeader + "  spec:\n" + spec + "kind: List\n",
		listHeader + "- &pod\n  spec:\n" + spec + "- *pod\nkind: PodList\n",
	}).Draw(t, "layout")
	if rapid.IntRange(0, 9).Draw(t, "JSON") == 0 {
		converted, err := kubeyaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		text = rapid.SampledFrom([]string{"", "---\n"}).Draw(t, "marker") + string(converted)
	}
	if rapid.Bool().Draw(t, "no final newline") {
		text = strings.TrimSuffix(text, "\n")
	}
	if rapid.Bool().Draw(t, "Windows") {
		text = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func TestOutputIsTheInputPlusTheSidecar(t *testing.T) {
	private, disabled := config, config
	private.PullSecrets = []string{"mesh"}
	disabled.MeshDisabled = func(string) bool { return true }
	check(t, func(t *rapid.T) {
		text := drawManifest(t)
		injected(t, disabled, text)
		injected(t, disabled, injected(t, config, injected(t, private, text)))
	})
}

func TestNoLayoutOfBlockStyleLosesALine(t *testing.T) {
	check(t, func(t *rapid.T) {
		text := podHeader + "x: &text text\nspec:\n" + drawSpec(t, "  ", false, false)
		assertOnlyAdds(t, text, injected(t, config, text))
	})
}

func TestConversionKeepsComments(t *testing.T) {
	const text = "# head\n" + podHeader + "metadata: {name: p} # metadata\n# above\nspec: # spec\n" +
		"  volumes: [{name: own}] # volumes\n  initContainers: [] # none\n  containers:\n  # first\n  - name: app # app\n"
	out := injected(t, config, text)
	assertOnlyAdds(t, "# head\nmetadata: {name: p} # metadata\n# above\nspec: # spec\n"+
		"  volumes: # volumes\n  initContainers: # none\n  containers:\n  # first\n  - name: app # app", out)
}

func TestCurrentSidecarKeepsItsFormatting(t *testing.T) {
	text := strings.ReplaceAll(injected(t, config, podYAML("", "")), "image: envoy:1", "image:   'envoy:1' # pinned")
	assert.Equal(t, text, injected(t, config, text))
}

// A malformed merge key is not inject's to repair or to hide: kubectl must refuse the output as it does the input.
func TestMalformedMergeKeyStays(t *testing.T) {
	for _, text := range []string{podYAML("", "<<: 1"), podHeader + "spec: {<<: 1, containers: [{name: app}]}\n"} {
		_, before := kubeyaml.YAMLToJSON([]byte(text))
		require.ErrorContains(t, before, "map merge")
		_, after := kubeyaml.YAMLToJSON([]byte(injected(t, config, text)))
		assert.Equal(t, before, after)
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(podYAML("", "volumes: &v\n  - name: a\n  x: *v"))
	f.Add(podYAML("", "initContainers:\n  -\n    name: xds-setup\n    args: [inject, setup]") + "---\n# end")
	f.Add(`{"apiVersion":"v1","kind":"Pod","spec":{"containers":[{}]}}`)
	f.Add(podYAML("", "? volumes\n  : - name: a\n  \"initContainers\": !!seq\n  - {}"))
	for seed := range 20 {
		f.Add(rapid.Custom(drawManifest).Example(seed))
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := config.Manifests([]string{"-"}, options(text))
		if err != nil || result.Findings != nil {
			return
		}
		requireInputPlusSidecar(t, config, text, result.YAML)
		again := run(t, config, result.YAML)
		require.Empty(t, again.Findings)
		require.Equal(t, result.Injected, again.Injected)
		require.Equal(t, result.YAML, again.YAML)
	})
}
