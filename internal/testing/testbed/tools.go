package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Tool is a program that tests need. The tools folder is $XDS_TOOLS, else .tools in the repository.
type Tool struct {
	name    string // the file in the tools folder's bin, and on PATH
	env     string // a variable that holds the program's path
	asset   bool   // $KUBEBUILDER_ASSETS may hold it
	notPath bool   // the one on PATH will not do
	install string
}

const makeTools = "run `make tools`"

// The programs that tests use.
var (
	Envoy         = Tool{name: "envoy", env: "ENVOY", install: makeTools + ", or set ENVOY"}
	OldestEnvoy   = Tool{name: "envoy-oldest", env: "ENVOY_OLDEST", install: makeTools + ", or set ENVOY_OLDEST to an Envoy 1.37"}
	Etcd          = Tool{name: "etcd", notPath: true, install: makeTools} // distributions ship 3.4, which fails streaming lists
	KubeAPIServer = Tool{name: "kube-apiserver", asset: true, install: makeTools + ", or set KUBEBUILDER_ASSETS"}
	Kubectl       = Tool{name: "kubectl", asset: true, install: makeTools + ", or set KUBEBUILDER_ASSETS"}
	Helm          = Tool{name: "helm", asset: true, install: makeTools}
	// GRPCPython is a Python interpreter that can import grpc.
	GRPCPython = Tool{name: "python-grpc", notPath: true, install: makeTools}
	Chromium   = Tool{name: "chromium", env: "CHROMIUM", install: "install the package chromium, or set CHROMIUM"}
	Curl       = Tool{name: "curl", install: "install the package curl"}
	IP         = Tool{name: "ip", install: "install the package iproute2"}
	IPTables   = Tool{name: "iptables", install: "install the package iptables"}
	Nft        = Tool{name: "nft", install: "install the package nftables"}
)

// Find returns the program's path, or an error that says how to get it.
func (tool Tool) Find() (string, error) {
	if path := os.Getenv(tool.env); path != "" {
		return exec.LookPath(path)
	}
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	var places []string
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); tool.asset && assets != "" {
		places = append(places, filepath.Join(assets, tool.name))
	}
	places = append(places, filepath.Join(cmp.Or(os.Getenv("XDS_TOOLS"), filepath.Join(root, ".tools")), "bin", tool.name))
	if !tool.notPath {
		// Debian keeps sbin off the PATH of ordinary users.
		places = append(places, tool.name, filepath.Join("/usr/sbin", tool.name))
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is missing: %s", tool.name, tool.install)
}

// Path is [Tool.Find] for tests.
func (tool Tool) Path(t T) string {
	t.Helper()
	path, err := tool.Find()
	require.NoError(t, err)
	return path
}

// RepoPath returns the absolute path of a file in the repository.
func RepoPath(t T, path string) string {
	t.Helper()
	root, err := findRoot()
	require.NoError(t, err)
	return filepath.Join(root, path)
}

var findRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	gomod := strings.TrimSpace(string(out))
	if filepath.Base(gomod) != "go.mod" {
		return "", errors.New("the working directory is outside the repository")
	}
	return filepath.Dir(gomod), nil
})

// XDS returns the path of the xds binary: $XDS, else one built from the repository on the first call.
func XDS(t T) string {
	t.Helper()
	path, err := buildXDS()
	require.NoError(t, err)
	return path
}

var buildXDS = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("XDS"); path != "" {
		return exec.LookPath(path)
	}
	root, err := findRoot()
	if err != nil {
		return "", err
	}
	// `go test` keeps a result until something that the test read changes, and cannot see what `go build` reads.
	for _, dir := range []string{"api", "cmd", "internal", "pkg"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}

	// Test packages run side by side and share the binary: one links it, and the rest find it current.
	lock, err := os.Open(filepath.Join(root, "cmd", "xds"))
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", fmt.Errorf("lock the build: %w", err)
	}
	path := filepath.Join(root, "bin", "testbed", "xds")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./cmd/xds")
	build.Dir = root
	_, err = Output(build)
	return path, err
})
