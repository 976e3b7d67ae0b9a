package bootstrap

import (
	"time"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	"google.golang.org/protobuf/types/known/durationpb"
)

// connectTimeout bounds one attempt to reach a server.
const connectTimeout = 5 * time.Second

// pings find a server that vanished without closing the connection.
func pings() *corev3.KeepaliveSettings {
	return &corev3.KeepaliveSettings{Interval: durationpb.New(30 * time.Second), Timeout: durationpb.New(20 * time.Second)}
}

// reconnects paces the attempts to reach a server. Envoy's own limit is 30 s, twice as long as a first request waits for its host.
func reconnects() *corev3.RetryPolicy {
	return &corev3.RetryPolicy{RetryBackOff: &corev3.BackoffStrategy{
		BaseInterval: durationpb.New(250 * time.Millisecond), MaxInterval: durationpb.New(4 * time.Second),
	}}
}
