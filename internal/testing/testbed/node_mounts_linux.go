package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// kubeletTunables are kernel settings that the kubelet changes unless it finds these values.
var kubeletTunables = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// mounter does nothing after its first failure, so that no later step lands on the host's files.
type mounter struct{ err error }

func (m *mounter) mount(source, target, kind string, flags uintptr, options string) {
	if m.err != nil {
		return
	}
	if err := unix.Mount(source, target, kind, flags, options); err != nil {
		m.err = fmt.Errorf("mount %s: %w", target, err)
	}
}

func (m *mounter) makeDir(path string) string {
	if m.err == nil {
		m.err = os.MkdirAll(path, 0o755)
	}
	return path
}

func (m *mounter) readOnly(target string) {
	m.mount("", target, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
}

// standIn covers a file with one of the given content.
func (m *mounter) standIn(target, content string) {
	file := filepath.Join(m.makeDir("/run/stand-ins"), filepath.Base(target))
	if m.err == nil {
		m.err = os.WriteFile(file, []byte(content), 0o644)
	}
	m.mount(file, target, "", unix.MS_BIND, "")
}

// mountPrivately hides from the host all that a node writes. The mount namespace must be private.
func mountPrivately() error {
	cgroups, err := hierarchies()
	if err != nil {
		return err
	}
	var m mounter
	m.mount("tmpfs", "/run", "tmpfs", 0, "mode=755")
	for _, dir := range []string{"/etc", "/var"} {
		upper, work := m.makeDir("/run/upper"+dir), m.makeDir("/run/work"+dir)
		m.mount("overlay", dir, "overlay", 0, fmt.Sprintf("lowerdir=%s,upperdir=%s,workdir=%s", dir, upper, work))
	}
	// The kubelet needs a file system with a size of its own.
	m.mount("tmpfs", m.makeDir("/var/lib/kubelet"), "tmpfs", 0, "")
	temporary := m.makeDir("/run/tmp")

	m.mount("sysfs", "/sys", "sysfs", 0, "")
	m.readOnly("/sys")
	m.mount("tmpfs", cgroupRoot, "tmpfs", 0, "")
	for _, h := range cgroups {
		options := h.controllers
		if strings.HasPrefix(options, "name=") {
			options = "none," + options
		}
		m.mount("cgroup", m.makeDir(h.mountPoint()), "cgroup", 0, options)
	}

	m.mount("/proc/sys/net", "/proc/sys/net", "", unix.MS_BIND, "")
	m.mount("/proc/sys", "/proc/sys", "", unix.MS_BIND|unix.MS_REC, "")
	m.readOnly("/proc/sys")
	for name, value := range kubeletTunables {
		m.standIn("/proc/sys/"+name, value+"\n")
	}
	m.mount("/dev/null", "/dev/kmsg", "", unix.MS_BIND, "")
	// Containers must see the volumes that the kubelet mounts. No peer group here reaches the host.
	m.mount("", "/", "", unix.MS_SHARED|unix.MS_REC, "")
	return errors.Join(m.err, os.Setenv("TMPDIR", temporary), os.Unsetenv("GOTMPDIR"))
}
