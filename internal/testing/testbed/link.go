package testbed

import (
	"io"
	"math/rand/v2"
	"net"
	"sync"

	"github.com/stretchr/testify/require"
)

// Link is a TCP hop that a test can break. With several targets it acts as a Service does.
type Link struct {
	// Addr is where clients connect.
	Addr string

	mu sync.Mutex
	// changed wakes the connections that wait out a black hole.
	changed *sync.Cond
	targets []string
	state   linkState
	conns   map[net.Conn]bool
}

type linkState int

const (
	linkUp linkState = iota
	linkCut
	linkSilent
)

// NewLink returns a link that sends each connection to one of the targets, at random.
func NewLink(t T, targets ...string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", FreeAddr(t))
	require.NoError(t, err)
	l := &Link{Addr: listener.Addr().String(), targets: targets, conns: map[net.Conn]bool{}}
	l.changed = sync.NewCond(&l.mu)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go l.relay(conn)
		}
	}()
	t.Cleanup(func() {
		require.NoError(t, listener.Close())
		l.Cut()
	})
	return l
}

// SetTargets says where new connections go.
func (l *Link) SetTargets(targets ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.targets = targets
}

// Cut closes every connection, and each new one, until [Link.Restore].
func (l *Link) Cut() { l.set(linkCut) }

// BlackHole delivers nothing and closes nothing until [Link.Restore], as a network that drops every packet does.
func (l *Link) BlackHole() { l.set(linkSilent) }

// Restore mends the link. Connections that outlived a black hole go on where they stopped.
func (l *Link) Restore() { l.set(linkUp) }

func (l *Link) set(state linkState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = state
	if state == linkCut {
		for conn := range l.conns {
			_ = conn.Close() // It may be closed already.
		}
	}
	l.changed.Broadcast()
}

func (l *Link) relay(client net.Conn) {
	defer client.Close()
	target, ok := l.admit(client)
	if !ok {
		return
	}
	defer l.forget(client)
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	ended := make(chan struct{}, 2)
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(to, linkReader{l, from}) // Any end of either side ends both.
		ended <- struct{}{}
	}
	go pipe(server, client)
	go pipe(client, server)
	<-ended
}

// admit chooses the target of a new connection, if it may have one.
func (l *Link) admit(client net.Conn) (string, bool) {
	l.awaitDelivery()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == linkCut || len(l.targets) == 0 {
		return "", false
	}
	l.conns[client] = true
	return l.targets[rand.IntN(len(l.targets))], true //nolint:gosec // It only spreads connections.
}

func (l *Link) forget(client net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.conns, client)
}

func (l *Link) awaitDelivery() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.state == linkSilent {
		l.changed.Wait()
	}
}

// linkReader keeps what it has read, be it the end of the connection, for as long as the link is silent.
type linkReader struct {
	link *Link
	from io.Reader
}

func (r linkReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	r.link.awaitDelivery()
	return n, err
}
