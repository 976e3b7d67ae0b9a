package render

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestShellForms(t *testing.T) {
	t.Setenv("UNSET", "from the environment")
	for source, want := range map[string]string{
		"${A}": "abc", "${UNSET}": "", "${EMPTY:-d}": "d", "${EMPTY-d}": "", "${UNSET-${A}}": "abc", "${A:+x}": "x", "${UNSET:+x}": "",
		"${A^^}": "ABC", "${A#a}": "bc", "${#A}": "3", "$${A}": "${A}", `^a\\.b$ $A`: `^a\\.b$ $A`, "{{ .Values.UNSET | default 1 }}": "1",
	} {
		out, err := Render(source, map[string]string{"A": "abc", "EMPTY": ""})
		require.Nil(t, err, source)
		assert.Equal(t, want, out.Text, source)
	}
}
