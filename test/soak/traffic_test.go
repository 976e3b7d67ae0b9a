package soak

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/routeset/xds/internal/testing/testbed"
)

const (
	// editHeader holds the number of the edit that wrote the route which answered.
	editHeader   = "x-edit"
	callers      = 3
	requestPause = 10 * time.Millisecond
	// watchSlack is by how many edits one kind's watch may trail another's.
	watchSlack = 3
)

// client is a proxy under traffic.
type client struct {
	*testbed.Proxy
	mode string
	link *testbed.Link
	// mendedAt is when the last break of its link ends.
	mendedAt time.Time

	requests atomic.Int64
	// clock is the last edit that the proxy has shown in an answer.
	clock atomic.Int64
}

func startClient(t *testing.T, plane *controlPlane, mode string) *client {
	t.Helper()
	link := plane.newLink(t)
	proxy := testbed.StartProxy(t, testbed.ProxyOptions{Server: link.Addr, Workload: namespace + "/front", Flags: []string{mode}})
	return &client{Proxy: proxy, mode: mode, link: link}
}

// target is a host and port that is being called.
type target struct {
	url string
	// owner starts the name of every backend that may answer. It is empty if the proxy answers.
	owner string
	// since is the edit that made it, or 0 if it was there from the start.
	since int64
	calls atomic.Int64
}

// traffic calls the targets through every proxy. It is safe for concurrent use.
type traffic struct {
	journal *journal

	mu      sync.Mutex
	targets []*target
}

func newTraffic(j *journal) *traffic { return &traffic{journal: j} }

func (tr *traffic) add(t *target) *target {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.targets = append(tr.targets, t)
	return t
}

// drop starts no more calls of a target.
func (tr *traffic) drop(t *target) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.targets = slices.DeleteFunc(tr.targets, func(other *target) bool { return other == t })
}

func (tr *traffic) all() []*target {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return slices.Clone(tr.targets)
}

// begin counts a call of some target. A proxy that is cut off cannot know a new host, so it calls only those that it has passed.
func (tr *traffic) begin(c *client) *target {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	for {
		t := tr.targets[rand.IntN(len(tr.targets))]
		if t.since == 0 || t.since+watchSlack <= c.clock.Load() {
			t.calls.Add(1)
			return t
		}
	}
}

func (tr *traffic) start(t *testing.T, clients []*client) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for _, c := range clients {
		for range callers {
			connection := testbed.NewClient(t, c.Addr)
			running.Go(func() { tr.call(ctx, c, connection) })
		}
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// call sends POSTs, which nothing on the way may repeat. They share one connection, and so one of Envoy's threads,
// whose routes must only ever get newer.
func (tr *traffic) call(ctx context.Context, c *client, connection *testbed.Client) {
	newest := map[string]int64{}
	for ctx.Err() == nil {
		to, start := tr.begin(c), time.Now()
		request := testbed.Request{Method: http.MethodPost, URL: to.url, Body: []byte("soak")}
		reply, err := connection.DoUnrecorded(context.WithoutCancel(ctx), request)
		to.calls.Add(-1)
		c.requests.Add(1)
		edit, _ := strconv.ParseInt(reply.Header.Get(editHeader), 10, 64) // A plain Service has none.
		fail := func(format string, args ...any) {
			tr.journal.failf("%s: %s, sent at %s: "+format, append([]any{c.mode, to.url, stamp(start)}, args...)...)
		}
		switch {
		case err != nil:
			fail("%v", err)
		case reply.Status != http.StatusOK && reply.Echo.Backend != "":
			fail("reached %s, which is long gone", reply.Echo.Backend)
		case reply.Status != http.StatusOK:
			fail("%d %s %.100s", reply.Status, reply.Header.Get("x-mesh-reason"), strings.TrimSpace(reply.Body))
		case !strings.HasPrefix(reply.Echo.Backend, to.owner):
			fail("reached %s", reply.Echo.Backend)
		case edit < newest[to.url]:
			fail("went back from edit %d to %d", newest[to.url], edit)
		}
		newest[to.url] = max(newest[to.url], edit)
		if to.url == clockURL && edit > c.clock.Load() {
			c.clock.Store(edit)
		}
		time.Sleep(requestPause)
	}
}
