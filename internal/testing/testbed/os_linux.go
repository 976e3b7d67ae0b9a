package testbed

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// bindToParent makes cmd die with this program. A process group of its own keeps Ctrl-C from reaching it first.
func bindToParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	cmd.SysProcAttr.Setpgid = true
}

// FreeAddr returns a loopback address that refuses connections until a server listens on it.
// Nobody else is given its port before the test ends, so a server can restart there.
func FreeAddr(t T) string {
	t.Helper()
	// A socket that is bound but does not listen holds the port, and SO_REUSEADDR lets a server share it.
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, unix.Close(fd)) })
	require.NoError(t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1))
	require.NoError(t, unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback.As4()}))
	bound, err := unix.Getsockname(fd)
	require.NoError(t, err)
	inet, ok := bound.(*unix.SockaddrInet4)
	require.True(t, ok)
	return netip.AddrPortFrom(loopback, uint16(inet.Port)).String()
}

// outerNetwork holds, in a program that enterNamespaces started, the network namespace that it left.
const outerNetwork = "XDS_TESTBED_OUTER_NETWORK"

// enterNamespaces returns in a copy of this program that has namespaces of its own. The original exits as the copy does.
func enterNamespaces() error {
	network, err := os.Readlink("/proc/self/ns/net")
	if err != nil {
		return err
	}
	if outer := os.Getenv(outerNetwork); outer != "" && outer != network {
		// Programs that this one starts must not take its namespaces for their own.
		if err := os.Unsetenv(outerNetwork); err != nil {
			return err
		}
		// `ip netns` and iptables keep their state in /run.
		return unix.Mount("tmpfs", "/run", "tmpfs", 0, "")
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), outerNetwork+"="+network)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET, Unshareflags: unix.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	runtime.LockOSThread()
	err = cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return fmt.Errorf("%w (run as root, or allow unprivileged user namespaces)", err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
	return nil
}
