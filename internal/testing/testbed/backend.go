package testbed

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// Request headers that tell a [Backend] how to answer.
const (
	// SleepHeader holds a duration, such as 300ms, to wait before the answer.
	SleepHeader = "x-echo-sleep"
	// StatusHeader holds the status to answer with, or "hangup" for no answer.
	StatusHeader = "x-echo-status"
	// TriesHeader limits the sleep and the status to the first N tries of a request, over all backends.
	TriesHeader = "x-echo-tries"
	// ThenSleepHeader holds a duration for the tries after those to wait.
	ThenSleepHeader = "x-echo-then-sleep"
	// ReplyHeader holds a "Name: value" header for the response. It may repeat.
	ReplyHeader = "x-echo-reply"

	idHeader      = "x-echo-id"      // joins the tries and mirrored copies of one request
	streamHeader  = "x-echo-stream"  // asks for the body back as it arrives
	backendHeader = "x-echo-backend" // in every response: the backend's name
)

// Echo is what a backend received. It is also the body of the answer, as JSON.
type Echo struct {
	Backend string      `json:"backend"`
	Proto   string      `json:"proto"`
	Method  string      `json:"method"`
	Host    string      `json:"host"`
	Path    string      `json:"path"` // as on the wire, with the query
	Header  http.Header `json:"header"`
	Size    int64       `json:"size"`   // of the body
	SHA256  string      `json:"sha256"` // of the body, in hex
}

// Backend is an HTTP/1.1 and h2c server that reports what it receives.
type Backend struct {
	// Name is NAMESPACE/SERVICE[:REVISION][#INSTANCE].
	Name string
	// Addr is a fresh [BackendIP] after [Isolate], else on loopback.
	Addr netip.AddrPort

	stop   func()
	calls  atomic.Int64
	status atomic.Int64
}

// StartBackend starts a backend with the name NAMESPACE/SERVICE[:REVISION][#INSTANCE].
func StartBackend(t T, name string) *Backend {
	t.Helper()
	addr := FreeAddr(t)
	if isolated {
		addr = netip.AddrPortFrom(BackendIP(t), 8080).String()
	}
	listener, err := net.Listen("tcp", addr)
	require.NoError(t, err)
	return ServeBackend(t, name, listener)
}

// ServeBackend is [StartBackend] on a given TCP listener.
func ServeBackend(t T, name string, listener net.Listener) *Backend {
	b := &Backend{Name: name, Addr: netip.MustParseAddrPort(listener.Addr().String())}
	b.status.Store(http.StatusOK)
	server := &http.Server{Handler: b, Protocols: &http.Protocols{}, ReadHeaderTimeout: time.Hour}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			t.Errorf("backend %s: %v", name, err)
		}
	})
	b.stop = func() {
		_ = server.Close() // fails only if the listener is closed already
		serving.Wait()
	}
	t.Cleanup(b.stop)
	return b
}

// Stop drops the backend's connections and refuses new ones.
func (b *Backend) Stop() { b.stop() }

// Calls counts the requests that reached the backend.
func (b *Backend) Calls() int { return int(b.calls.Load()) }

// SetStatus sets the status of answers to requests that do not ask for one.
func (b *Backend) SetStatus(status int) { b.status.Store(int64(status)) }

// ServeHTTP answers with an [Echo], as the request's x-echo headers direct.
func (b *Backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.calls.Add(1)
	w.Header().Set(backendHeader, b.Name)
	echo := Echo{Backend: b.Name, Proto: r.Proto, Method: r.Method, Host: r.Host, Path: r.RequestURI, Header: r.Header}
	switch {
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		journal.add(echo)
		echoSocket(w)
		return
	case r.Header.Get(streamHeader) != "":
		journal.add(echo)
		echoStream(w, r.Body)
		return
	}

	hash := sha256.New()
	size, err := io.Copy(hash, r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	echo.Size, echo.SHA256 = size, hex.EncodeToString(hash.Sum(nil))
	try := journal.add(echo)

	status := int(b.status.Load())
	if tries, err := strconv.Atoi(r.Header.Get(TriesHeader)); err != nil || try <= tries {
		status = cmp.Or(misbehave(r), status)
	} else {
		sleep(r, ThenSleepHeader)
	}
	addHeaders(w.Header(), r.Header.Values(ReplyHeader))
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(echo) // the caller may have left
}

// misbehave sleeps or hangs up as r asks, and returns the status that it asks for, or 0.
func misbehave(r *http.Request) int {
	sleep(r, SleepHeader)
	if r.Header.Get(StatusHeader) == "hangup" {
		panic(http.ErrAbortHandler)
	}
	status, _ := strconv.Atoi(r.Header.Get(StatusHeader))
	return status
}

// sleep waits as long as a header of r says, or until the caller leaves.
func sleep(r *http.Request, header string) {
	if duration, err := time.ParseDuration(r.Header.Get(header)); err == nil {
		select {
		case <-time.After(duration):
		case <-r.Context().Done():
		}
	}
}

// echoSocket accepts an upgrade and sends every byte back, with no WebSocket framing.
func echoSocket(w http.ResponseWriter) {
	w.Header().Set("Connection", "upgrade")
	w.Header().Set("Upgrade", "websocket")
	w.WriteHeader(http.StatusSwitchingProtocols)
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer conn.Close()
	_, _ = io.Copy(conn, buffered.Reader) // ends when the caller leaves
}

// echoStream sends the body back piece by piece, until either side ends.
func echoStream(w http.ResponseWriter, body io.Reader) {
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // HTTP/2 has no other mode
	piece := make([]byte, 32<<10)
	for control.Flush() == nil {
		n, readErr := body.Read(piece)
		if _, err := w.Write(piece[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// journal is shared by all backends, because a retry or a mirror takes one request to several.
var journal = callJournal{calls: map[string][]Echo{}}

type callJournal struct {
	mu    sync.Mutex
	calls map[string][]Echo
}

// add records a call and returns how many its request has made.
func (j *callJournal) add(call Echo) int {
	id := call.Header.Get(idHeader)
	if id == "" {
		return 1
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls[id] = append(j.calls[id], call)
	return len(j.calls[id])
}

func (j *callJournal) of(id string) []Echo {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.calls[id])
}

// addHeaders adds lines of the form "Name: value".
func addHeaders(header http.Header, lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, ":")
		header.Add(name, strings.TrimSpace(value))
	}
}
