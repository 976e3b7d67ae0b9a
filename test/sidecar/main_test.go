package sidecar

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/routeset/xds/internal/testing/testbed"
)

// The test's own namespace is the node. It has no way out, and answers for these ranges itself.
const (
	outsideIP     = "198.51.100.7"
	outsideIPv6   = "2001:db8::7"
	backendsIPv6  = "fd00:244::/64"
	programFolder = "/run/programs"
)

func TestMain(m *testing.M) {
	testbed.Isolate()
	if err := testbed.Run(setUpNode); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func setUpNode(t testbed.T) {
	_, err := testbed.Output(exec.Command("setpriv", "--reuid=1", "--regid=1", "--clear-groups", "true"))
	require.NoError(t, err, "these tests need root and util-linux, to run a proxy as another user; "+
		"try: sudo -E env PATH=\"$PATH\" go test ./test/sidecar")
	for _, local := range []string{testbed.ServiceRange, testbed.ServiceRangeIPv6, backendsIPv6, outsideIP, outsideIPv6} {
		ip(t, "route", "add", "local", local, "dev", "lo")
	}
	require.NoError(t, os.WriteFile("/proc/sys/net/ipv6/ip_nonlocal_bind", []byte("1"), 0))

	// Other users may not be allowed into the folders that hold the programs.
	require.NoError(t, os.Mkdir(programFolder, 0o755))
	for name, path := range map[string]string{
		"xds":          testbed.XDS(t),
		"envoy":        testbed.Envoy.Path(t),
		"envoy-oldest": testbed.OldestEnvoy.Path(t),
	} {
		target := filepath.Join(programFolder, name)
		require.NoError(t, os.WriteFile(target, nil, 0o755))
		require.NoError(t, unix.Mount(path, target, "", unix.MS_BIND, ""))
	}
}

func ip(t testbed.T, args ...string) {
	t.Helper()
	testbed.Exec(t, exec.Command(testbed.IP.Path(t), args...))
}

// searchPath is the PATH of a pod's programs.
func searchPath(t testbed.T) string {
	return fmt.Sprintf("PATH=%s:%s:%s:%s:/usr/bin:/bin", programFolder,
		filepath.Dir(testbed.Nft.Path(t)), filepath.Dir(testbed.IPTables.Path(t)), filepath.Dir(testbed.Curl.Path(t)))
}

// sharedDir is a folder that every user can write to.
func sharedDir(t testbed.T) string {
	dir, err := os.MkdirTemp("/run", "shared")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o777))
	return dir
}
