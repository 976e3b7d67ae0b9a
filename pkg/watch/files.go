package watch

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"time"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
)

// Files is a Source that reads files and reloads them when they change.
// Standard input ("-") and pipes are read once.
type Files struct {
	Paths   []string
	Options manifest.Options
	// Log defaults to slog's default.
	Log *slog.Logger
	// Refused, if set, gets the findings of all files whose present content is
	// not served, each time that list changes. It is called from Run's goroutine.
	Refused func([]diag.Diagnostic)

	delays reloadDelays
}

// reloadDelays say how long an edit waits in case it is not finished. An atomic rename never waits, though its removals do.
type reloadDelays struct {
	// settle is for a file that was written in place.
	settle time.Duration
	// shrink is for one that was written in place and lost lines or objects.
	shrink time.Duration
	// removal is for a file or object that has gone, and may be on its way elsewhere.
	removal time.Duration
	// rescan is the time between looks for changes that gave no event, as on network file systems.
	rescan time.Duration
}

var defaultReloadDelays = reloadDelays{settle: 100 * time.Millisecond, shrink: 2 * time.Second, removal: time.Second, rescan: 5 * time.Second}

// writerPoll is the time between looks at a file that is open for writing: closing it gives no event.
const writerPoll = 50 * time.Millisecond

// InvalidError is what Files.Run returns if the files can be read at the start but are invalid.
type InvalidError struct {
	Diagnostics []diag.Diagnostic
}

// Error lists every finding, one a line.
func (e *InvalidError) Error() string {
	lines := []string{"the input is invalid:"}
	for _, d := range e.Diagnostics {
		lines = append(lines, d.String())
	}
	return strings.Join(lines, "\n")
}

// Run implements Source.
func (f Files) Run(ctx context.Context, q *Queue) error {
	f.Log, f.delays = cmp.Or(f.Log, slog.Default()), cmp.Or(f.delays, defaultReloadDelays)
	events, err := newFileEvents(f.Paths, f.Log)
	if err != nil {
		return fmt.Errorf("watch files: %w", err)
	}
	defer events.close()
	inputs, err := events.find(false)
	if err != nil {
		return err
	}
	set := newFileSet(f)
	// Standard input may stay open for long, and must not hold up a shutdown.
	loaded := make(chan error, 1)
	go func() { loaded <- set.load(ctx, inputs) }()
	select {
	case <-ctx.Done():
	case err = <-loaded:
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // A Source returns nil when it is told to stop.
	}
	if err != nil {
		return err
	}
	q.Put(set.commit(time.Now())...)
	q.Synced()
	f.reload(ctx, q, events, set)
	return nil
}

func (f Files) reload(ctx context.Context, q *Queue, events *fileEvents, set *fileSet) {
	rescan := time.NewTicker(f.delays.rescan)
	defer rescan.Stop()
	var refused []diag.Diagnostic
	var due <-chan time.Time
	for {
		seen, ok := events.next(ctx, due, rescan.C)
		if !ok {
			return
		}
		if seen.rescan {
			if inputs, ok := events.findAgain(); ok {
				set.list(inputs)
			}
		}
		now := time.Now()
		set.examine(seen.files, now)
		if changes := set.commit(now); len(changes) > 0 {
			q.Put(changes...)
			f.Log.Info("reloaded files", "changes", len(changes))
		}
		if current := set.refused(); !reflect.DeepEqual(current, refused) {
			if refused = current; f.Refused != nil {
				f.Refused(current)
			}
		}
		due = nil
		if at, ok := set.nextDue(now); ok {
			due = time.After(time.Until(at))
		}
	}
}
