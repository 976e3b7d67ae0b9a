package main

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	testbed.Isolate() // the demo's ports are fixed
	m.Run()
}

func TestTour(t *testing.T) {
	testbed.Curl.Path(t)
	require.NoError(t, checkPorts())
	start(t, testbed.RepoPath(t, "examples"))
	for _, step := range tour {
		cmd := exec.Command("sh", "-c", step.command)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")} // without the machine's proxy settings
		assert.Contains(t, testbed.Exec(t, cmd), step.shows, step.command)
	}
	require.ErrorContains(t, checkPorts(), "running already")
}

func TestExamplesHaveNoFindings(t *testing.T) {
	testbed.Exec(t, exec.Command(testbed.XDS(t), "check", "--strict", "-f", testbed.RepoPath(t, "examples")))
}
