package bootstrap

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/durationpb"
)

// connectTimeout bounds one attempt to reach a server.
const connectTimeout = 5 * time.Second

// pings find a server that froze, or vanished without closing the connection, in under 10 s with Envoy's jitter.
// That leaves a first request time to get its host from another replica.
//
// A busy server is not given up: its transport answers pings ahead of all queued work, and any frame extends the timeout.
// A shorter interval would make servers of the first release drop the connection.
func pings() *corev3.KeepaliveSettings {
	return &corev3.KeepaliveSettings{Interval: durationpb.New(5 * time.Second), Timeout: durationpb.New(4 * time.Second)}
}

// reconnects paces the attempts to reach a server. Envoy's own limit is 30 s, twice as long as a first request waits for its host.
func reconnects() *corev3.RetryPolicy {
	return &corev3.RetryPolicy{RetryBackOff: &corev3.BackoffStrategy{
		BaseInterval: durationpb.New(250 * time.Millisecond), MaxInterval: durationpb.New(4 * time.Second),
	}}
}
