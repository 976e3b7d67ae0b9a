package ads

import "time"

// instant is a reading of the monotonic clock that fits an atomic. No reading is 0, which stands for never.
type instant time.Duration

var epoch = time.Now().Add(-time.Second)

func monotonic() instant { return instant(time.Since(epoch)) }

// clock is replaced only by tests.
var clock = monotonic

// earliest returns the earlier of two instants, either of which may be 0.
func earliest(a, b instant) instant {
	if a == 0 || b == 0 {
		return max(a, b)
	}
	return min(a, b)
}

// future returns an instant if it has yet to come, and otherwise 0.
func future(t instant) instant {
	if t > clock() {
		return t
	}
	return 0
}
