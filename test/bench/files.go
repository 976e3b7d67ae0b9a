package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/test/bench/workload"
)

const sotwProxies = 20

// files times what else users call, on one YAML file of a small, the usual and the large size.
func (b *bench) files(t testbed.T) {
	for _, services := range slices.Compact([]int{workload.PerNamespace, b.usual.Services, b.big.Services}) {
		b.begin(fmt.Sprintf("%d services in a file", services))
		file, dir := workload.NewFile(services), t.TempDir()
		path := filepath.Join(dir, "mesh.yaml")
		require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
		b.commands(t, path, services)
		b.serveFile(t, file, path, services)
	}
}

func (b *bench) commands(t testbed.T, path string, services int) {
	caller, host := workload.Service(0).String(), workload.Service(services-1)
	// The whole host is in compile's output, and the partner among explain's destinations.
	b.command(t, "compile", host.Host(), "compile", "-f", path, "--workload", caller)
	b.command(t, "compile -o json", host.Host(), "compile", "-f", path, "--workload", caller, "-o", "json")
	check := b.command(t, "check", "", "check", "-f", path)
	explain := b.command(t, "explain", host.Partner().Name(), "explain", "-f", path, "--from", caller, "http://"+host.Host()+"/")

	var limit time.Duration
	switch services {
	case workload.PerNamespace:
		limit = 50 * time.Millisecond
	case b.big.Services:
		limit = 2 * time.Second
	default:
		return
	}
	b.judge("check", check, under(millis(limit)))
	b.judge("explain", explain, under(millis(limit)))
}

// command times xds from its start to its end. One that fails, or does not print the wanted text, has no figure.
func (b *bench) command(t testbed.T, name, want string, args ...string) quantity {
	output := filepath.Join(t.TempDir(), "output")
	defer os.Remove(output)
	var failure error
	times := b.sample(func() time.Duration {
		stdout, err := os.Create(output)
		require.NoError(t, err)
		defer stdout.Close()
		var stderr strings.Builder
		cmd := exec.Command(testbed.XDS(t), args...)
		cmd.Stdout, cmd.Stderr = stdout, &stderr
		return timed(func() {
			if err := cmd.Run(); err != nil {
				failure = fmt.Errorf("%w: %.500s", err, stderr.String())
			}
		})
	})
	printed, err := os.ReadFile(output)
	require.NoError(t, err)
	if failure == nil && !bytes.Contains(printed, []byte(want)) {
		failure = fmt.Errorf("the output does not name %s", want)
	}
	if failure != nil {
		log.Printf("xds %s: %v", name, failure)
		b.judge(name+" works", quantity{}, goal{text: "exit code 0"})
		return b.record("xds", name, quantity{}, "failed")
	}
	return b.recordSeries("xds", name, times)
}

func (b *bench) serveFile(t testbed.T, file *workload.File, path string, services int) {
	server := b.newServer(t, "-f", path)
	b.recordSeries("xds", "Start-up", b.sample(func() time.Duration {
		if server.Process != nil {
			server.Kill()
		}
		return start(t, server)
	}))
	defer server.Kill()

	name := fmt.Sprint("files ", services)
	draft := filepath.Join(t.TempDir(), "draft")
	changes := &workload.Changes{}
	stage := func(change workload.Change) (func() error, error) {
		file.Apply(change)
		return func() error { return os.Rename(draft, path) }, os.WriteFile(draft, file.Bytes(), 0o600)
	}
	delta := b.connect(t, b.contender(t, server, name, changes, stage), workload.Size{Services: services, Proxies: 1}, false)
	delta.measure(workload.Weight, "File reload")
	delta.Close()

	c := b.contender(t, server, name+" sotw", changes, stage)
	c.name = fmt.Sprintf("xds, %d SotW", sotwProxies)
	sotw := b.connect(t, c, workload.Size{Services: services, Proxies: sotwProxies}, true)
	for _, kind := range workload.Kinds {
		sotw.measure(kind, string(kind))
	}
	sotw.Close()

	stop := b.profile(t, server, name+" dump")
	b.recordSeries("xds", "Debug dump", b.sample(func() time.Duration {
		return timed(func() { require.NoError(t, fetch(server.DebugAddr, "/debug/snapshot", io.Discard)) })
	}))
	stop()
	delta.peakRSS("Peak RSS")
}
