package term

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`/a\d "é" 日本`: `/a\d "é" 日本`,
		"a\x1b[2Jb":   `a\x1b[2Jb`,
		"a\r\n\tb":    `a\r\n\tb`,
		"a\u202eb":    `a\u202eb`,
		"a\u009bb":    `a\u009bb`,
		"a\xffb":      `a\xffb`,
	} {
		assert.Equal(t, want, Safe(text))
	}
}

func TestColorOnlyOnATerminal(t *testing.T) {
	t.Setenv("TERM", "xterm")
	t.Setenv("NO_COLOR", "")
	terminal, err := os.OpenFile("/dev/ptmx", os.O_RDWR, 0)
	require.NoError(t, err)
	defer terminal.Close()
	null, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer null.Close()

	assert.Equal(t, "\x1b[31mx\x1b[0m", For(terminal).Red("x"))
	assert.Equal(t, "x", For(null).Red("x"))
	assert.Equal(t, "x", For(&strings.Builder{}).Red("x"))
	t.Setenv("NO_COLOR", "1")
	assert.Equal(t, "x", For(terminal).Red("x"))
}
