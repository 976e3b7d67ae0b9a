package testbed

import (
	"log"
	"net/netip"
	"os/exec"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// BackendRange is the range that [Isolate] routes to the loopback device.
const BackendRange = "10.244.0.0/16"

var (
	loopback = netip.MustParseAddr("127.0.0.1")

	isolated  bool // set before any test runs
	addresses atomic.Uint32
)

// Isolate runs this program again in a network namespace with no way out, and returns only there.
// Call it first in TestMain or main. The API server refuses loopback addresses in EndpointSlices,
// so a test that joins it to real backends needs this.
//
// The program is root there, in a user namespace if need be, and has a mount namespace with an empty /run.
func Isolate() {
	if err := isolate(); err != nil {
		log.Fatalf("make a private network: %v", err)
	}
	isolated = true
}

func isolate() error {
	ip, err := IP.Find()
	if err != nil {
		return err
	}
	if err := enterNamespaces(); err != nil {
		return err
	}
	if _, err := Output(exec.Command(ip, "link", "set", "lo", "up")); err != nil {
		return err
	}
	_, err = Output(exec.Command(ip, "address", "add", BackendRange, "dev", "lo"))
	return err
}

// BackendIP returns a fresh address of [BackendRange], on which a server can listen. It needs [Isolate].
func BackendIP(t T) netip.Addr {
	t.Helper()
	require.True(t, isolated, "call testbed.Isolate first in TestMain")
	n := addresses.Add(1)
	require.Less(t, n, uint32(1<<16-1), "%s is used up", BackendRange)
	ip := netip.MustParsePrefix(BackendRange).Addr().As4()
	ip[2], ip[3] = byte(n>>8), byte(n)
	return netip.AddrFrom4(ip)
}
