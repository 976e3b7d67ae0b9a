package soak

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const (
	// reportedHistory is how far before the first failure a report begins.
	reportedHistory  = 30 * time.Second
	reportedFailures = 20
)

// journal is what happened when. Its times are UTC, as in the logs of xds and Envoy. It is safe for concurrent use.
type journal struct {
	mu           sync.Mutex
	entries      []entry
	counts       map[string]int
	failures     int
	firstFailure time.Time
}

type entry struct {
	at   time.Time
	text string
}

func newJournal() *journal { return &journal{counts: map[string]int{}} }

func (j *journal) notef(kind, format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.counts[kind]++
	j.entries = append(j.entries, entry{time.Now(), kind + ": " + fmt.Sprintf(format, args...)})
}

func (j *journal) failf(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failures == 0 {
		j.firstFailure = time.Now()
	}
	j.failures++
	if j.failures <= reportedFailures {
		j.entries = append(j.entries, entry{time.Now(), "FAILED: " + fmt.Sprintf(format, args...)})
	}
}

func (j *journal) failed() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.failures > 0
}

// report logs how often each thing happened, and after a failure what led up to it.
func (j *journal) report(t *testing.T) {
	t.Helper()
	j.mu.Lock()
	defer j.mu.Unlock()
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(j.counts)) {
		counts = append(counts, fmt.Sprintf("%s %d", kind, j.counts[kind]))
	}
	t.Log(strings.Join(counts, ", "))
	if j.failures > 0 {
		t.Errorf("%d failures, the first at %s", j.failures, stamp(j.firstFailure))
	}
	if !t.Failed() || len(j.entries) == 0 {
		return
	}
	// A failure may show long after its cause, when all is quiet.
	var end time.Time
	for _, e := range j.entries {
		if j.failures == 0 || e.at.Before(j.firstFailure) {
			end = e.at
		}
	}
	var history strings.Builder
	for _, e := range j.entries {
		if end.Sub(e.at) < reportedHistory {
			fmt.Fprintf(&history, "\n%s %s", stamp(e.at), e.text)
		}
	}
	t.Log("what happened:", history.String())
}

func stamp(at time.Time) string { return at.UTC().Format("15:04:05.000") }
