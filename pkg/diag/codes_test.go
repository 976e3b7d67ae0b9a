package diag_test

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

const code = `"([a-z]+(?:-[a-z]+)*)"`

// codeSites are the ways in which the source gives a finding its code.
var codeSites = []*regexp.Regexp{
	regexp.MustCompile(`\b[cC]ode\w*(?::| +:?=) +` + code),
	regexp.MustCompile(`\breport\(` + code + `, [^"]`),
	regexp.MustCompile(`\breport\("([a-z]+(?:-[a-z]+)+)", `),
	regexp.MustCompile(`\bc\.report\((?:fmt\.Sprintf\(.*?\)|[^,]*), ` + code),
	regexp.MustCompile(`\bflaw\{+` + code),
	regexp.MustCompile(`\bflawAt\([^,]*, [^,]*, ` + code),
	regexp.MustCompile(`(?s)\bwhole\(.*?,\s+"(bad(?:-[a-z]+)+)"`),
}

func TestTheTableHasEveryCodeAndNoOther(t *testing.T) {
	repo, used := os.DirFS(testbed.RepoPath(t, ".")), map[string]bool{}
	for _, top := range []string{"api", "cmd", "internal", "pkg"} {
		require.NoError(t, fs.WalkDir(repo, top, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(repo, path)
			for _, site := range codeSites {
				for _, found := range site.FindAllSubmatch(source, -1) {
					used[string(found[1])] = true
				}
			}
			return err
		}))
	}
	page, err := fs.ReadFile(repo, "docs/diagnostics.md")
	require.NoError(t, err)
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z-]+)` \\| (?:invalid|error|warning)").FindAllSubmatch(page, -1) {
		listed = append(listed, string(row[1]))
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(used)), listed, "A is the source and B is docs/diagnostics.md")
}
