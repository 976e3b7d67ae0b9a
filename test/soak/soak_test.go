package soak

import (
	"cmp"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

var (
	length = flag.Duration("length", 20*time.Second, "how long to go on starting faults")
	seed   = flag.Uint64("seed", 0, "the seed of the edits and faults (default a fresh one)")
)

const (
	namespace = "soak"
	editPause = 150 * time.Millisecond
)

func TestMain(m *testing.M) {
	testbed.Isolate()
	m.Run()
}

// soak is one run. The test's goroutine makes every edit and fault, so that a seed fixes their order.
type soak struct {
	t       *testing.T
	random  *rand.Rand
	journal *journal
	kube    *testbed.Kube
	plane   *controlPlane
	mesh    *mesh
	traffic *traffic
	clients []*client

	// linksSpared keeps the proxies' links whole.
	linksSpared bool
}

func TestSoak(t *testing.T) {
	chosen := cmp.Or(*seed, rand.Uint64())
	t.Logf("to make the same edits and faults: go test ./test/soak -timeout 0 -length %v -seed %d", *length, chosen)
	s := &soak{t: t, random: rand.New(rand.NewPCG(chosen, 0)), journal: newJournal(), kube: testbed.StartKube(t)}
	// Deferred calls come before the cleanups, so the report stands above the processes' logs.
	defer s.journal.report(t)
	s.kube.CreateNamespace(t, namespace)
	s.traffic = newTraffic(s.journal)
	s.mesh = newMesh(s)
	s.plane = startControlPlane(t, s.kube, s.journal)
	for _, mode := range []string{"--hosts=called", "--hosts=all", "--sotw"} {
		s.clients = append(s.clients, startClient(t, s.plane, mode))
	}
	stopTraffic := s.traffic.start(t, s.clients)
	defer stopTraffic()

	var deck []fault
	for end := time.Now().Add(*length); time.Now().Before(end) && !s.journal.failed(); {
		if len(deck) == 0 {
			deck = s.shuffledFaults()
		}
		s.inflict(deck[0])
		deck = deck[1:]
	}
	s.restoreLinks()
	s.mesh.awaitDrained()
	trafficHeld := !s.journal.failed()
	for _, c := range s.clients {
		if trafficHeld {
			s.checkEqualsFresh(c)
		}
	}
	stopTraffic()
	for _, c := range s.clients {
		assert.Positive(t, c.requests.Load(), c.mode)
		t.Logf("%s: %d requests", c.mode, c.requests.Load())
	}
}

// editFor edits the mesh for about a time. Meanwhile the proxies' links break and mend.
func (s *soak) editFor(d time.Duration) {
	for i := 0; i <= int(d/editPause) && !s.journal.failed(); i++ {
		next := time.Now().Add(editPause)
		s.mesh.edit()
		s.mesh.failRemovedPods(s.clients)
		s.disturbLinks()
		time.Sleep(time.Until(next))
	}
}

func (s *soak) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(s.random.Int64N(int64(most-least)))).Round(time.Millisecond)
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
