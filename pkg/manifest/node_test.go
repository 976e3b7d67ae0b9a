package manifest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestExpandResolvesAliasesAndMergeKeys(t *testing.T) {
	for text, want := range map[string]string{
		"{a: &a [1], b: *a}":                      "{a: [1], b: [1]}",
		"{a: &a {k: 1, l: 1}, b: {<<: *a, k: 2}}": "{a: {k: 1, l: 1}, b: {k: 2, l: 1}}",
		"{<<: [{k: 1}, {k: 2, l: 2}]}":            "{k: 1, l: 2}",
		"{<<: {<<: {k: 1}, l: 2}}":                "{l: 2, k: 1}",
		"{<<: 1}":                                 "{<<: 1}",
	} {
		var document yaml.Node
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		got, err := yaml.Marshal(Expand(document.Content[0]))
		require.NoError(t, err)
		assert.Equal(t, want+"\n", string(got), text)
	}
}
