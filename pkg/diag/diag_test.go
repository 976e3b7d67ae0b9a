package diag

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/pkg/object"
)

func TestDidYouMean(t *testing.T) {
	candidates := []string{"web", "checkout", "v1"}
	for word, want := range map[string]string{
		"wbe": "web", "we": "", "webs": "web", "chekcuot": "", "chckot": "checkout", "V1": "v1", "v2": "", "v11": "v1", "web": "",
	} {
		if want != "" {
			want = `did you mean "` + want + `"?`
		}
		assert.Equal(t, want, DidYouMean(word, candidates, ""), word)
	}
}

func TestTheCaretStandsUnderItsColumn(t *testing.T) {
	long := strings.Repeat("é", 200)
	for _, c := range []struct {
		line   string
		column int
		want   string
	}{
		{"é: 日本 x", 7, "é: 日本 x\n      |         ^"},
		{"\x1b\t x", 4, `\x1b\t x` + "\n      |        ^"},
		{"ab", 9, "ab\n      |   ^"},
		{long + "x" + long, 201, "..." + long[:160] + "x" + long[:158] + "...\n      | " + strings.Repeat(" ", 83) + "^"},
	} {
		d := Diagnostic{Level: Error, Position: object.Position{File: "f", Line: 3, Column: c.column, Text: c.line}}
		assert.Contains(t, NewReport(1, []Diagnostic{d}).Text(term.Style{}), "\n    3 | "+c.want+"\n")
	}
}

func TestASecretsLineIsNotShown(t *testing.T) {
	d := Diagnostic{
		Object:   object.Ref{Kind: object.Secret},
		Position: object.Position{File: "f", Line: 1, Column: 1, Text: "data: {tls.key: c2VjcmV0}"},
	}
	assert.NotContains(t, NewReport(0, []Diagnostic{d}).Text(term.Style{}), "c2VjcmV0")
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "\n::error::100%\x1b[2J"
	d := Diagnostic{
		Level:    Invalid,
		Code:     "code",
		Field:    text,
		Cause:    "cause",
		Fix:      text,
		Position: object.Position{File: text, Line: 1, Column: 2},
	}
	assert.Equal(t, `::error file=a%0Ab%3A%2C%25,line=1,col=2,title=code::\n::error::100%25\x1b[2J: cause; \n::error::100%25\x1b[2J`,
		d.Annotation("a\nb:,%"))
	for _, out := range []string{d.String(), NewReport(1, []Diagnostic{d}).Text(term.Style{})} {
		assert.NotContains(t, out, "\x1b")
		assert.NotContains(t, out, "\n::")
	}
}
