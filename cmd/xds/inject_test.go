package main

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/sidecar/inject"
)

func TestInjectNamesNoImageByDefault(t *testing.T) {
	t.Setenv("KUBECONFIG", os.DevNull)
	const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {containers: [{name: app, image: app}]}\n"
	stdout, stderr, code := runXDS(t, pod, "inject -f -")
	assert.Equal(t, 2, code)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, "pass --image")

	stdout, _, code = runXDS(t, pod, "inject -f - --image registry.example/xds:1")
	assert.Equal(t, 0, code)
	assert.Contains(t, stdout, "registry.example/xds:1")

	const optedOut = "apiVersion: v1\nkind: Pod\nmetadata: {name: p, labels: {" + inject.Label + ": disabled}}\n" +
		"spec: {containers: [{name: app}]}\n"
	stdout, _, code = runXDS(t, optedOut, "inject -f -")
	assert.Equal(t, 0, code, "leaving the mesh needs no image")
	assert.Equal(t, optedOut, stdout)
}

func TestSetupRefusesTheHostsNetwork(t *testing.T) {
	t.Setenv(inject.PodIPVariable, "192.0.2.1")
	t.Setenv(inject.HostIPVariable, "192.0.2.1")
	_, stderr, code := runXDS(t, "", "inject setup --fail-open --dir "+t.TempDir())
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "would capture the whole node")
}
