package fleet

import (
	"bytes"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/net/http2"

	"github.com/routeset/xds/internal/sidecar/bootstrap"
)

// pings is the switch for a fleet's pings, and their outcome.
type pings struct {
	mu sync.Mutex
	on bool
	// longestSilence is the longest that a proxy with an unanswered ping has waited for any frame. Envoy's timeout bounds that.
	longestSilence time.Duration
}

// StartPings makes the proxies ping as Envoy does. They do not otherwise, or the server would never be idle.
// Stop returns the longest that a proxy with an unanswered ping heard nothing.
func (f *Fleet) StartPings() (stop func() time.Duration) {
	f.pings.mu.Lock()
	defer f.pings.mu.Unlock()
	f.pings.on, f.pings.longestSilence = true, 0
	return func() time.Duration {
		f.pings.mu.Lock()
		defer f.pings.mu.Unlock()
		f.pings.on = false
		return f.pings.longestSilence
	}
}

func (p *pings) enabled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.on
}

func (p *pings) noteSilence(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.longestSilence = max(p.longestSilence, d)
}

// pinger pings on one connection.
type pinger struct {
	fleet  *pings
	socket io.Writer

	mu    sync.Mutex
	timer *time.Timer
	// waitingSince is the time of the unanswered ping or of the last frame since, or zero.
	waitingSince time.Time
}

func newPinger(all *pings, socket io.Writer) *pinger {
	p := &pinger{fleet: all, socket: socket}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer = time.AfterFunc(pingInterval(), p.ping)
	return p
}

// pingInterval has Envoy's jitter of 15%.
func pingInterval() time.Duration {
	return bootstrap.PingInterval + rand.N(bootstrap.PingInterval*15/100)
}

func (p *pinger) ping() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	if !p.fleet.enabled() {
		p.timer.Reset(pingInterval())
		return
	}
	// Writes to a socket do not interleave. If this one fails, so will the connection's next read.
	var frame bytes.Buffer
	_ = http2.NewFramer(&frame, nil).WritePing(false, [8]byte{})
	p.waitingSince = time.Now()
	_, _ = frame.WriteTo(p.socket)
}

// heard takes in the header of each frame.
func (p *pinger) heard(h http2.FrameHeader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waitingSince.IsZero() {
		return
	}
	p.fleet.noteSilence(time.Since(p.waitingSince))
	p.waitingSince = time.Now()
	if h.Type == http2.FramePing && h.Flags.Has(http2.FlagPingAck) {
		p.waitingSince = time.Time{}
		p.timer.Reset(pingInterval())
	}
}

func (p *pinger) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.timer.Stop()
	p.timer = nil
}
