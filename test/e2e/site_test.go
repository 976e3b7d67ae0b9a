package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

// site is a host as one proxy sees it.
type site struct {
	*testbed.Proxy
	url      string
	backends []*testbed.Backend
}

// answerers returns how many of n like requests each backend answered.
func (s site) answerers(t *testing.T, n int, header ...string) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for range n {
		reply := s.Get(t, s.url, header...)
		require.Equal(t, http.StatusOK, reply.Status)
		counts[reply.Echo.Backend]++
	}
	return counts
}

// awaitOnly waits until the backend answers every request.
func (s site) awaitOnly(t *testing.T, backend *testbed.Backend) {
	t.Helper()
	testbed.Eventually(t, func() error {
		for range 20 {
			if reply := s.Get(t, s.url); reply.Echo.Backend != backend.Name {
				return fmt.Errorf("got %d from %q", reply.Status, reply.Echo.Backend)
			}
		}
		return nil
	})
}

// background sends n requests at once. The channel gets the status of those that end before the test does.
func (s site) background(t *testing.T, n int, header ...string) <-chan int {
	statuses := make(chan int, n)
	var senders sync.WaitGroup
	t.Cleanup(senders.Wait)
	for range n {
		senders.Go(func() {
			reply, _ := s.Do(t.Context(), testbed.Request{URL: s.url, Header: header})
			statuses <- reply.Status
		})
	}
	return statuses
}
