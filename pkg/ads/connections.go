package ads

import (
	"net"
	"runtime"
	"sync"
	"time"
	"weak"

	"google.golang.org/grpc"
)

// GRPCServer is a gRPC server that can close a client's connection.
type GRPCServer struct {
	*grpc.Server
	connections *connections
}

// Serve accepts clients until the server stops.
func (g *GRPCServer) Serve(l net.Listener) error {
	return g.Server.Serve(trackingListener{l, g.connections})
}

// connections finds a connection by its remote address. Ending a stream does not move a client to another replica,
// as it opens the next on the same connection, and gRPC gives a handler no way to close that.
//
// The pointers are weak because a wrapper that saw Close would cost each connection a read buffer:
// gRPC shares those only among bare TCP connections.
type connections struct {
	mu        sync.Mutex
	byAddress map[string]weak.Pointer[net.TCPConn]
}

type trackingListener struct {
	net.Listener
	connections *connections
}

func (l trackingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		l.connections.add(tcp)
	}
	return conn, err
}

func (c *connections) add(conn *net.TCPConn) {
	address, pointer := conn.RemoteAddr().String(), weak.Make(conn)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byAddress[address] = pointer
	runtime.AddCleanup(conn, func(address string) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.byAddress[address] == pointer {
			delete(c.byAddress, address)
		}
	}, address)
}

func (c *connections) close(address string) {
	c.mu.Lock()
	conn := c.byAddress[address].Value()
	c.mu.Unlock()
	if conn != nil {
		_ = conn.Close() // It fails only if the connection is closed already.
	}
}

// A stale server sends its clients away. If every replica is stale they come back, so both limits keep that cheap.
const (
	// staleStay is how long a client stays at least.
	staleStay = 15 * time.Second
	// evictionsPerSecond also spares the other replicas a storm.
	evictionsPerSecond = 200
)

// evict closes the oldest connections, as many as are due in a period.
func (s *Server) evict(streams []*stream, now instant, period time.Duration) {
	quota := max(1, int(evictionsPerSecond*period.Seconds()))
	for _, st := range streams[:min(quota, len(streams))] {
		if now-st.arrived >= instant(staleStay) {
			s.connections.close(st.address)
		}
	}
}
