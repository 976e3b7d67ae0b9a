package sidecar

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/routeset/xds/internal/sidecar/capture"
	"github.com/routeset/xds/internal/testing/testbed"
)

// pod is a network namespace whose only link leads to the node.
type pod struct {
	ip, nodeIP, namespace string
}

var pods atomic.Int32

func newPod(t testbed.T) *pod {
	t.Helper()
	n := pods.Add(1)
	name := fmt.Sprint("pod", n)
	v4, v6 := fmt.Sprintf("10.%d.%d.", 200+n/256, n%256), fmt.Sprintf("fd00:200:%x::", n)
	batch := func(script string, args ...string) {
		cmd := exec.Command(testbed.IP.Path(t), append(args, "-batch", "-")...)
		cmd.Stdin = strings.NewReader(fmt.Sprintf(script, name, v4, v6))
		testbed.Exec(t, cmd)
	}
	ip(t, "netns", "add", name)
	batch("link add %[1]s type veth peer name eth0 netns %[1]s\naddress add %[2]s1/24 dev %[1]s\n" +
		"address add %[3]s1/64 dev %[1]s nodad\nlink set %[1]s up\n")
	batch("link set lo up\naddress add %[2]s2/24 dev eth0\naddress add %[3]s2/64 dev eth0 nodad\nlink set eth0 up\n"+
		"route add default via %[2]s1\nroute add default via %[3]s1\n", "-netns", name)
	return &pod{ip: v4 + "2", nodeIP: v4 + "1", namespace: "/run/netns/" + name}
}

// command runs a program in the pod, as root.
func (p *pod) command(t testbed.T, args ...string) *exec.Cmd {
	cmd := exec.Command("nsenter", append([]string{"--net=" + p.namespace}, args...)...)
	cmd.Env, cmd.Dir = []string{searchPath(t)}, "/"
	return cmd
}

func (p *pod) run(t testbed.T, args ...string) string {
	t.Helper()
	return testbed.Exec(t, p.command(t, args...))
}

// as is the start of a command line that runs the rest as a user.
func as(uid, gid int64) []string {
	return []string{"setpriv", fmt.Sprint("--reuid=", uid), fmt.Sprint("--regid=", gid), "--clear-groups"}
}

var curl = []string{"curl", "--disable", "--silent", "--show-error", "--fail-with-body", "--globoff", "--max-time", "60"}

func (p *pod) tryCurl(t testbed.T, user []string, args ...string) (echo testbed.Echo, err error) {
	out, err := testbed.Output(p.command(t, slices.Concat(user, curl, args)...))
	if err != nil {
		return echo, fmt.Errorf("%w%s", err, out)
	}
	return echo, json.Unmarshal([]byte(out), &echo)
}

// curl returns what a backend received of a request from an unmodified curl.
func (p *pod) curl(t testbed.T, args ...string) testbed.Echo {
	t.Helper()
	echo, err := p.tryCurl(t, nil, args...)
	require.NoError(t, err)
	return echo
}

func (p *pod) awaitBackend(t testbed.T, url, backend string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		echo, err := p.tryCurl(t, nil, url)
		if err == nil && echo.Backend != backend {
			return fmt.Errorf("%s is answered by %s, not %s", url, echo.Backend, backend)
		}
		return err
	})
}

// inside runs f on a thread that is in the pod. The sockets that it opens stay there.
func (p *pod) inside(t testbed.T, f func()) {
	enter := func(namespace *os.File, err error) {
		require.NoError(t, err)
		defer namespace.Close()
		require.NoError(t, unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET))
	}
	runtime.LockOSThread()
	node, err := os.Open("/proc/thread-self/ns/net")
	enter(os.Open(p.namespace))
	f()
	enter(node, err)
	runtime.UnlockOSThread()
}

func (p *pod) dial(t testbed.T, address string) (conn net.Conn) {
	t.Helper()
	var err error
	p.inside(t, func() { conn, err = net.DialTimeout("tcp", address, testbed.Patience) })
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(5*testbed.Patience)))
	return conn
}

// envoy is a proxy that a test started in a pod by itself, with no injection.
type envoy struct {
	*testbed.Process
	admin *http.Client
}

// startEnvoy runs a program of programFolder from a bootstrap whose admin socket is in dir, and waits until it is ready.
func (p *pod) startEnvoy(t testbed.T, program, dir, bootstrap string, workers int) *envoy {
	t.Helper()
	file := filepath.Join(dir, "envoy.json")
	require.NoError(t, os.WriteFile(file, []byte(bootstrap), 0o644))
	e := &envoy{admin: &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, "admin.sock"))
		},
	}}}
	e.Process = testbed.StartProcess(t, p.command(t, append(as(capture.DefaultUID, capture.DefaultUID), "--pdeathsig=KILL",
		program, "--config-path", file, "--disable-hot-restart", "--drain-time-s", "1",
		"--concurrency", fmt.Sprint(workers), "--log-level", "warn")...))
	t.Cleanup(func() { assert.NotRegexp(t, `config (for \S+|update) rejected`, e.Log()) })
	e.Await(t, func() error { _, err := fetch(e.admin, "http://admin/ready"); return err })
	return e
}

// startProxy starts an Envoy for shop/front that takes captured connections. Nothing is redirected yet.
func (p *pod) startProxy(t testbed.T, program string, server *testbed.Server, workers int, flags ...string) *envoy {
	t.Helper()
	dir := sharedDir(t)
	bootstrap := p.run(t, append([]string{"xds", "bootstrap", "--workload=shop/front", "--server=" + server.Addr, "--node-id=" + p.ip,
		"--capture-port=15006", "--capture-ipv6", "--admin-socket=" + filepath.Join(dir, "admin.sock")}, flags...)...)
	return p.startEnvoy(t, program, dir, bootstrap, workers)
}

func (e *envoy) page(t testbed.T, path string) string {
	t.Helper()
	body, err := fetch(e.admin, "http://admin"+path)
	require.NoError(t, err)
	return body
}

func fetch(client *http.Client, url string) (string, error) {
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
