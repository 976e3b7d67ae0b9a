package ads

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/routeset/xds/pkg/cache"
)

// listenerState is a proxy's listeners and secrets.
type listenerState struct {
	listeners, secrets completeSet
	// listenerSet is the listeners and secrets to send, and listenerGeneration is where they came from.
	listenerSet        *cache.ListenerSet
	listenerGeneration *cache.ListenerGeneration
	// captured has the addresses that listenerSet takes for HTTP, if it is for only some hosts. Otherwise it is nil.
	captured []netip.AddrPort
	// hostsMoved says that a round has changed the proxy's hosts since listenerSet was chosen.
	hostsMoved bool
}

// useListenersOf chooses the listeners to send. A capture listener lists the addresses of the hosts that its proxy holds.
func (e *envoy) useListenersOf(s *cache.Snapshot) {
	sameGeneration := e.listenerGeneration == s.ListenerGeneration()
	if sameGeneration && !e.hostsMoved {
		return
	}
	e.listenerGeneration, e.hostsMoved = s.ListenerGeneration(), false
	if e.proxy.CapturePort == 0 || e.scope.fullMesh || !e.proxy.OnDemand {
		e.listenerSet, e.captured = s.ListenerSet(e.proxy.Profile), nil
		return
	}
	captured := append([]netip.AddrPort{}, cache.Captured(e.scope.hosts(s))...)
	if !sameGeneration || e.captured == nil || !slices.Equal(captured, e.captured) {
		e.listenerSet, e.captured = s.PartialListenerSet(e.proxy.Profile, captured), captured
	}
}

// sendListeners keeps listeners and secrets current. A proxy that has none gets them at once, as it asks for routes only then.
func (e *envoy) sendListeners(newest *cache.Snapshot) {
	sendsListeners := e.types[listeners].subscribed && !e.keepsInherited(&e.listeners)
	sendsSecrets := e.types[secrets].subscribed && !e.keepsInherited(&e.secrets)
	if e.served == 0 && (sendsListeners || sendsSecrets) {
		e.useListenersOf(cmp.Or(e.base, newest))
	}
	if sendsListeners {
		e.listeners.step(e.stream, listeners, e.listenerSet.Listeners)
	}
	if sendsSecrets {
		e.secrets.step(e.stream, secrets, e.listenerSet.Secrets)
	}
}
