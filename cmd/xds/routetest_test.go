package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestTheExamplesPassTheirRouteTests(t *testing.T) {
	assert.Contains(t, expectXDS(t, 0, "test", "-f", "../../examples", "--require-coverage"), " 0 failed")
}

func TestTestCommand(t *testing.T) {
	routes := testbed.RouteSetYAML("default/web",
		"routes: [{matches: [{path: {exact: /a}}], respond: {status: 204}}, {respond: {status: 410}}]")
	assert.Contains(t, expectXDS(t, 2, "test", "-f", folderOf(t, "web.yaml", routes)), "no tests found")
	assert.Contains(t, expectXDS(t, 2, "test", "-f", folderOf(t, "web.yaml", routes, "web.routetest", "test: []")),
		`web.routetest:1:1: unknown key "test"`)

	dir := folderOf(t, "web.yaml", routes, "web.routetest", "tests:\n- request: {url: web/a}\n")
	tests, junit := filepath.Join(dir, "web.routetest"), filepath.Join(t.TempDir(), "junit.xml")
	assert.Contains(t, expectXDS(t, 2, "test", "-f", tests), "names only tests")
	assert.Contains(t, expectXDS(t, 1, "test", "-f", dir, "--junit", junit, "-o", "json"), `"failed": 1`)
	report, err := os.ReadFile(junit)
	require.NoError(t, err)
	assert.Contains(t, string(report), `<testsuites tests="1" failures="1">`)

	before, err := os.Stat(tests)
	require.NoError(t, err)
	assert.Contains(t, expectXDS(t, 0, "test", "-f", dir, "--update"), "1 passed, 0 failed, 1 updated")
	after, err := os.Stat(tests)
	require.NoError(t, err)
	assert.Equal(t, before.Mode(), after.Mode())
	assert.Contains(t, expectXDS(t, 0, "test", "-f", filepath.Join(dir, "web.yaml"), "-f", tests), "1 passed")
	assert.Contains(t, expectXDS(t, 1, "test", "-f", dir, "--require-coverage"), "default/web routes[1]")
}

// TestReleasedFiles reads objects of version 0.1, with route tests that it passed or recorded.
func TestReleasedFiles(t *testing.T) {
	for commandLine, want := range map[string]string{
		"check -f testdata/release-0.1": "no findings",
		"test -f testdata/release-0.1":  "13 passed",
	} {
		stdout, stderr, code := runXDS(t, "", commandLine)
		assert.Zero(t, code, stderr)
		assert.Contains(t, stdout, want)
	}
}
