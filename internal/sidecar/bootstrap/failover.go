package bootstrap

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/durationpb"
)

// connectTimeout bounds one attempt to reach a server.
const connectTimeout = 5 * time.Second

// Pings find a server that froze, or vanished without closing the connection, in under 11 s with Envoy's jitter.
// That leaves a first request time to get its host from another replica.
const (
	// PingInterval is as short as servers of the first release allow.
	PingInterval = 5 * time.Second
	// PingTimeout spares a busy server, whose transport answers pings apart from all queued work. Any frame extends it.
	PingTimeout = 5 * time.Second
)

func pings() *corev3.KeepaliveSettings {
	return &corev3.KeepaliveSettings{Interval: durationpb.New(PingInterval), Timeout: durationpb.New(PingTimeout)}
}

// reconnects paces the attempts to reach a server. Envoy's own limit is 30 s, twice as long as a first request waits for its host.
func reconnects() *corev3.RetryPolicy {
	return &corev3.RetryPolicy{RetryBackOff: &corev3.BackoffStrategy{
		BaseInterval: durationpb.New(250 * time.Millisecond), MaxInterval: durationpb.New(4 * time.Second),
	}}
}
