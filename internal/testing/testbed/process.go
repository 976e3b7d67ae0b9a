package testbed

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// logTail is how much of a process's log a failed test shows.
const logTail = 6000

// Process is a child that cannot outlive this program.
type Process struct {
	name    string
	cmd     *exec.Cmd
	logFile string
	stopped atomic.Bool // its end was asked for
	done    chan struct{}
	exit    error // set before done closes
}

// StartProcess runs cmd until the test ends. The test fails if the process crashes or reports a data race.
func StartProcess(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := launch(cmd, filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() {
		if p.Exited() && !p.stopped.Load() && p.exit != nil {
			t.Errorf("%s ended by itself: %v", p.name, p.exit)
		}
		p.Kill()
		log := p.Log()
		if _, report, found := strings.Cut(log, "WARNING: DATA RACE"); found {
			t.Errorf("%s has a data race:%s", p.name, report[:min(len(report), logTail)])
		}
		if t.Failed() && log != "" {
			t.Logf("end of the log of %s:\n%s", p.name, log[max(0, len(log)-logTail):])
		}
	})
	return p
}

func launch(cmd *exec.Cmd, logFile string) (*Process, error) {
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	cmd.Stderr = log
	bindToParent(cmd)

	p := &Process{name: filepath.Base(cmd.Path), cmd: cmd, logFile: logFile, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.done)
		// The kernel kills the child when the thread that forked it ends, so that thread stays here.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exit = cmd.Wait()
		}
	}()
	return p, <-started
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Log returns what the process has printed so far.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	p.stopped.Store(true)
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// Terminate sends SIGTERM and returns how the process ended.
func (p *Process) Terminate() error {
	p.stopped.Store(true)
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	return p.Wait()
}

// Freeze suspends the process, whose connections stay open, until thaw is called.
func (p *Process) Freeze(t T) (thaw func()) {
	t.Helper()
	require.NoError(t, p.cmd.Process.Signal(syscall.SIGSTOP))
	return func() { require.NoError(t, p.cmd.Process.Signal(syscall.SIGCONT)) }
}

// Wait returns how the process ended. After [Patience] it kills the process.
func (p *Process) Wait() error {
	p.stopped.Store(true)
	select {
	case <-p.done:
		return p.exit
	case <-time.After(Patience):
		p.Kill()
		return fmt.Errorf("%s still ran after %v", p.name, Patience)
	}
}

// Await waits until ready returns nil. It fails at once if the process ends.
func (p *Process) Await(t T, ready func() error) {
	t.Helper()
	err := Poll(func() error {
		if p.Exited() {
			return nil
		}
		return ready()
	})
	require.NoError(t, err, "%s is not ready", p.name)
	require.False(t, p.Exited(), "%s ended before it was ready", p.name)
}

// Memory returns the present and the peak resident size in bytes. It needs Linux.
func (p *Process) Memory(t T) (rss, peak int64) {
	t.Helper()
	status, err := os.ReadFile("/proc/" + strconv.Itoa(p.PID()) + "/status")
	require.NoError(t, err)
	field := func(name string) int64 {
		_, rest, _ := strings.Cut(string(status), name)
		var kB int64
		_, err := fmt.Sscan(rest, &kB)
		require.NoError(t, err, name)
		return kB << 10
	}
	return field("VmRSS:"), field("VmHWM:")
}

// Output runs cmd to its end and returns its stdout. The error holds its stderr.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	bindToParent(cmd)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	out, err := cmd.Output()
	if err != nil {
		return string(out), fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(out), nil
}

// Exec runs cmd, which must succeed, and returns its stdout.
func Exec(t T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := Output(cmd)
	require.NoError(t, err, out)
	return out
}
