package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A program that calls Contain runs three times over. stageVariable tells each copy which it is.
const (
	stageVariable = "XDS_TESTBED_STAGE"
	// stageKeeper outlives a program that is killed, and cleans up after it.
	stageKeeper = "keeper"
	stageInside = "inside"
)

// cgroupRoot is where the hierarchies of cgroup v1 are mounted.
const cgroupRoot = "/sys/fs/cgroup"

// contained is set before any test runs.
var contained bool

// Contain runs this program again as the only one of a machine of its own, and returns only there.
// Call it first in TestMain. [StartNode] needs it, and it needs root and cgroup v1.
//
// That machine has no network route out, and its cgroups are children of the caller's. It cannot change a kernel
// setting but those of its own network, and what it writes to /etc, /var, /run or a temporary folder stays in its memory.
// All its processes and cgroups go when this program ends, even by SIGKILL.
func Contain() {
	var err error
	switch os.Getenv(stageVariable) {
	case stageInside:
		err = errors.Join(os.Unsetenv(stageVariable), mountPrivately())
	case stageKeeper:
		exitAs(keep())
	default:
		exitAs(startKeeper())
	}
	if err != nil {
		log.Fatalf("contain a node: %v", err)
	}
	contained = true
}

// exitAs ends this program as a child of it ended.
func exitAs(err error) {
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		os.Exit(exit.ExitCode())
	}
	if err != nil {
		log.Fatalf("contain a node: %v", err)
	}
	os.Exit(0)
}

// nextStage returns a command that runs this program again, after the words of wrapper.
func nextStage(stage string, wrapper ...string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	words := slices.Concat(wrapper, []string{self}, os.Args[1:])
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// The kernel sends Pdeathsig when the thread that forked ends.
	runtime.LockOSThread()
	return cmd, nil
}

func startKeeper() error {
	if os.Geteuid() != 0 {
		return errors.New(`a kubelet needs root; try: sudo -E env PATH="$PATH" make test-node`)
	}
	keeper, err := nextStage(stageKeeper)
	if err != nil {
		return err
	}
	// In a session of its own, the keeper survives a signal to the whole process group.
	keeper.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	return keeper.Run()
}

// firstProcess is the script of process 1. A shell reaps orphans, which Go's os/exec cannot be mixed with.
// It joins the cgroups first, since a cgroup namespace takes the present ones as its root.
const firstProcess = `set -e
while [ "$1" != -- ]; do echo 0 > "$1/cgroup.procs"; shift; done
unshare --cgroup --mount-proc "$@"
exit`

// keep runs the program in namespaces and cgroups of its own until it ends or SIGTERM comes, and then removes the cgroups.
func keep() (err error) {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	cgroups, err := makeCgroups()
	defer func() {
		for _, dir := range cgroups {
			if failure := removeCgroup(dir); failure != nil {
				err = failure
			}
		}
	}()
	if err != nil {
		return err
	}
	first, err := nextStage(stageInside, slices.Concat([]string{"sh", "-c", firstProcess, "sh"}, cgroups, []string{"--"})...)
	if err != nil {
		return err
	}
	first.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		Pdeathsig:  syscall.SIGKILL,
	}
	if err := first.Start(); err != nil {
		return err
	}
	go func() {
		<-stop
		_ = first.Process.Kill() // fails only if it has ended
	}()
	// The kernel ends every other process of the namespace before it reports the end of the first.
	return first.Wait()
}

// hierarchy is one tree of cgroup v1.
type hierarchy struct {
	// controllers is the option that mounts it, such as "cpu,cpuacct" or "name=systemd".
	controllers string
	// own is this process's cgroup in it.
	own string
}

func (h hierarchy) mountPoint() string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(h.controllers, "name="))
}

func hierarchies() ([]hierarchy, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	cgroups, err := self.Cgroups()
	if err != nil {
		return nil, err
	}
	var all []hierarchy
	for _, cgroup := range cgroups {
		if len(cgroup.Controllers) > 0 {
			all = append(all, hierarchy{strings.Join(cgroup.Controllers, ","), cgroup.Path})
		}
	}
	if len(all) == 0 {
		return nil, errors.New("this machine has only cgroup v2, where a node's cgroups cannot be children of the caller's " +
			"without changing it; use a machine or a VM that boots with systemd.unified_cgroup_hierarchy=0")
	}
	return all, nil
}

// makeCgroups makes a child of this process's cgroup in each hierarchy. It returns those that it made even if it fails.
func makeCgroups() (made []string, err error) {
	all, err := hierarchies()
	if err != nil {
		return nil, err
	}
	for _, h := range all {
		parent := filepath.Join(h.mountPoint(), h.own)
		child := filepath.Join(parent, "xds-node-"+strconv.Itoa(os.Getpid()))
		if err := os.Mkdir(child, 0o755); err != nil {
			return made, err
		}
		made = append(made, child)
		if h.controllers != "cpuset" {
			continue
		}
		// A new cpuset is empty, and takes no process.
		for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
			inherited, err := os.ReadFile(filepath.Join(parent, file))
			if err != nil {
				return made, err
			}
			if err := os.WriteFile(filepath.Join(child, file), inherited, 0); err != nil {
				return made, err
			}
		}
	}
	return made, nil
}

// removeCgroup removes a cgroup that has no processes, with its descendants.
func removeCgroup(root string) error {
	var dirs []string
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, dir := range slices.Backward(dirs) {
		// The kernel lets go of a cgroup a moment after its last process.
		if err := Poll(func() error { return unix.Rmdir(dir) }); err != nil {
			return fmt.Errorf("remove the cgroup %s: %w", dir, err)
		}
	}
	return nil
}
