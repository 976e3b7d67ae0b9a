package cache

import (
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// Frame is all that a profile gets besides hosts.
type Frame struct {
	Listeners, Secrets []*Resource
	// Table is the route table without its virtual hosts.
	Table *Resource
}

// frames holds the Frame of each profile, for as long as the mesh changes nothing in any.
type frames = lru.Cache[translate.Profile, *Frame]

// maxProfiles bounds the frames that are kept, since each proxy chooses its own addresses.
const maxProfiles = 256

func newFrames() *frames {
	f, _ := lru.New[translate.Profile, *Frame](maxProfiles) // It fails only for a size below 1.
	return f
}

// Frame returns the frame of a profile.
func (s *Snapshot) Frame(p translate.Profile) *Frame {
	f, found := s.frames.Get(p)
	if !found {
		f = &Frame{Table: Encode(translate.Table(p))}
		for _, l := range translate.Listeners(p, s.Model) {
			f.Listeners = append(f.Listeners, Encode(l))
		}
		for _, secret := range translate.Secrets(p, s.Model) {
			f.Secrets = append(f.Secrets, Encode(secret))
		}
		s.frames.Add(p, f)
	}
	return f
}

// FrameSet is equal for two snapshots only if every profile's Frame is.
type FrameSet struct{ frames *frames }

// Frames identifies the snapshot's frames.
func (s *Snapshot) Frames() FrameSet { return FrameSet{s.frames} }

// captureChanged follows the changed hosts' parts in the capture listener, and reports whether their sum may differ.
// An HTTP service in the service range, on a port that some other uses, changes nothing.
func (c *Cache) captureChanged(before, after *mesh.Model, hosts []mesh.ID) (changed bool) {
	var opaque []uint16
	was := map[uint16]bool{}
	count := func(ports []uint16, n int) {
		for _, port := range ports {
			if _, seen := was[port]; !seen {
				was[port] = c.httpPorts[port] > 0
			}
			c.httpPorts[port] += n
		}
	}
	for _, id := range hosts {
		var old mesh.Capture
		if before != nil {
			old = after.Options.CaptureOf(before.Host(id))
		}
		now := after.Options.CaptureOf(after.Host(id))
		count(old.Ports, -1)
		count(now.Ports, 1)
		changed = changed || !slices.Equal(old.HTTP, now.HTTP)
		if !slices.Equal(old.Opaque, now.Opaque) {
			for _, a := range slices.Concat(old.Opaque, now.Opaque) {
				opaque = append(opaque, a.Port())
			}
		}
	}
	for port, used := range was {
		changed = changed || used != (c.httpPorts[port] > 0)
	}
	return changed || slices.ContainsFunc(opaque, func(port uint16) bool { return c.httpPorts[port] > 0 })
}
