package testbed

import (
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because tests share slow machines, and only a failing test uses it up.
const Patience = 90 * time.Second

// T is the part of [testing.TB] that the testbed needs. It also suits testify.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	FailNow()
	Failed() bool
	Cleanup(func())
	TempDir() string
}

// Eventually calls check until it returns nil, and fails with its last error after [Patience].
func Eventually(t T, check func() error) {
	t.Helper()
	require.NoError(t, Poll(check), "still so after %v", Patience)
}

// Poll calls check until it returns nil, and returns its last error after [Patience].
func Poll(check func() error) error {
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// Run lends a [T] to a program that is not a test. It stops all that body started, and returns what failed.
func Run(body func(T)) error {
	p := &program{}
	untilExit(func() { body(p) })
	for _, cleanup := range slices.Backward(p.cleanups) {
		untilExit(cleanup)
	}
	return p.err()
}

// untilExit gives f a goroutine of its own, which FailNow may end.
func untilExit(f func()) {
	var wg sync.WaitGroup
	wg.Go(f)
	wg.Wait()
}

// program is the [T] of [Run].
type program struct {
	mu       sync.Mutex
	failures []error
	cleanups []func()
}

func (*program) Helper() {}

func (*program) Logf(format string, args ...any) { log.Printf(format, args...) }

func (p *program) Errorf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failures = append(p.failures, fmt.Errorf(format, args...))
}

func (p *program) FailNow() {
	if !p.Failed() {
		p.Errorf("failed")
	}
	runtime.Goexit()
}

func (p *program) Failed() bool { return p.err() != nil }

func (p *program) Cleanup(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, f)
}

func (p *program) TempDir() string {
	dir, err := os.MkdirTemp("", "xds-")
	require.NoError(p, err)
	p.Cleanup(func() { require.NoError(p, os.RemoveAll(dir)) })
	return dir
}

func (p *program) err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return errors.Join(p.failures...)
}
