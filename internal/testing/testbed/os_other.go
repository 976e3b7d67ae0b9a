//go:build !linux

package testbed

import (
	"errors"
	"net"
	"os/exec"
	"syscall"

	"github.com/stretchr/testify/require"
)

// bindToParent keeps Ctrl-C from reaching cmd first. Only Linux can make it die with this program.
func bindToParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// FreeAddr returns a loopback address that nobody listens on.
func FreeAddr(t T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func enterNamespaces() error { return errors.New("this needs Linux") }
