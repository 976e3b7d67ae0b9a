package watch

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	heartbeatPeriod = 2 * time.Second
	// silenceLimit is how long the API server may send nothing while it owes an answer.
	silenceLimit = 5 * time.Second
)

var errCatchingUp = errors.New("no watch is open")

// heartbeat asks the API server a small question now and then, and for each barrier, until ctx ends.
// A watch alone cannot tell a quiet cluster from a link that drops everything.
func (api *apiServer) heartbeat(ctx context.Context, p *progress) {
	for {
		var barriers []barrier
		select {
		case <-ctx.Done():
			return
		case b := <-p.queue.barriers:
			barriers = append(barriers, b)
		case <-time.After(heartbeatPeriod):
		}
		delay := retries.DelayFunc()
		for api.ping(ctx, p) != nil {
			if !sleep(ctx, delay()) {
				return
			}
		}
		// The events from before the answer may still be on their way, in other streams.
		if len(barriers) > 0 && sleep(ctx, watchSkew) {
			p.queue.add(Batch{confirmed: barriers})
		}
	}
}

// ping returns nil if the API server answers. If it stays silent, ping closes the connections, so that every feed starts again.
func (api *apiServer) ping(ctx context.Context, p *progress) error {
	f := p.currentFeed()
	if f == nil {
		return errCatchingUp
	}
	limited, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	heard := p.heard.Load()
	_, err := f.head(limited)
	switch {
	case err == nil, isHidden(err):
		return nil
	case apierrors.IsTooManyRequests(err), p.heard.Load() != heard:
		// The API server is only busy, and new lists would make that worse.
	default:
		p.queue.lose()
		api.outage.note(ctx, f.String(), fmt.Errorf("no answer to a heartbeat: %w", err))
		api.dialer.CloseAll()
	}
	return err
}
