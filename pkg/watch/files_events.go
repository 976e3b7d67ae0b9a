package watch

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/routeset/xds/pkg/manifest"
)

// fileEvents turns file system events into the files that need a look.
// It watches directories, since a watch on a file ends when the file is replaced.
type fileEvents struct {
	paths   []string
	log     *slog.Logger
	watcher *fsnotify.Watcher

	// All of these hold real paths.
	watched map[string]bool
	// searched directories are those in which a new file counts.
	searched map[string]bool
	// roots are the entries that lead to the user's paths, which may be links or missing.
	roots map[string]bool
	files map[string]bool

	warned map[string]bool
}

// sighting is what a run of events calls for.
type sighting struct {
	rescan bool
	// files says for each real path whether it was changed other than by a rename onto it.
	files map[string]bool
}

func newFileEvents(paths []string, log *slog.Logger) (*fileEvents, error) {
	watcher, err := fsnotify.NewBufferedWatcher(1024)
	return &fileEvents{paths: paths, log: log, watcher: watcher, warned: map[string]bool{}}, err
}

func (e *fileEvents) close() { _ = e.watcher.Close() }

// find lists the files. It watches each directory before it reads it, so that nothing slips between.
func (e *fileEvents) find(skipMissing bool) ([]manifest.Input, error) {
	watched, searched, roots, files := map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	watch := func(dir string) {
		if watched[dir] {
			return
		}
		// Adding it again is cheap, and moves the watch if the directory was replaced.
		watched[dir] = true
		if err := e.watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			e.warn("cannot watch "+dir+", so changes there take a few seconds", err)
		}
	}
	for _, path := range e.paths {
		abs, err := filepath.Abs(path)
		if err != nil || path == "-" {
			continue
		}
		for ; abs != filepath.Dir(abs); abs = filepath.Dir(abs) {
			if parent, err := manifest.RealPath(filepath.Dir(abs)); err == nil {
				watch(parent)
				roots[filepath.Join(parent, filepath.Base(abs))] = true
				break
			}
		}
	}
	inputs, err := manifest.Finder{SkipMissing: skipMissing, Enter: func(dir string) { searched[dir] = true; watch(dir) }}.Find(e.paths)
	if err != nil {
		return nil, err
	}
	for _, in := range inputs {
		if in.Real != "" {
			files[in.Real] = true
			watch(filepath.Dir(in.Real))
		}
	}
	for dir := range e.watched {
		if !watched[dir] {
			_ = e.watcher.Remove(dir) // The watch may have gone with its directory.
		}
	}
	e.watched, e.searched, e.roots, e.files = watched, searched, roots, files
	return inputs, nil
}

// findAgain is find for a running server, which keeps its list if it cannot make a new one.
func (e *fileEvents) findAgain() ([]manifest.Input, bool) {
	inputs, err := e.find(true)
	// A link that was swapped during the search would mix two versions of a ConfigMap.
	linked := func(in manifest.Input) bool { return in.Real != "" && !e.searched[filepath.Dir(in.Real)] }
	for tries := 0; tries < 3 && slices.ContainsFunc(inputs, linked); tries++ {
		earlier := inputs
		if inputs, err = e.find(true); slices.Equal(inputs, earlier) {
			break
		}
	}
	if err != nil {
		e.warn("cannot list the files, so new ones are not seen", err)
	}
	return inputs, err == nil
}

func (e *fileEvents) warn(message string, err error) {
	if key := message + err.Error(); !e.warned[key] {
		e.warned[key] = true
		e.log.Warn(message, "error", err)
	}
}

// next waits until there is something to do, and takes all events that have arrived. It is false once ctx ends.
func (e *fileEvents) next(ctx context.Context, due, rescan <-chan time.Time) (sighting, bool) {
	s := sighting{files: map[string]bool{}}
	for woken := false; !woken && !s.rescan && len(s.files) == 0; {
		select {
		case <-ctx.Done():
			return s, false
		case <-due:
			woken = true
		case <-rescan:
			s.rescan = true
		case err := <-e.watcher.Errors:
			e.warn("file events were lost", err)
			s.rescan = true
		case event := <-e.watcher.Events:
			e.note(event, &s)
		}
	}
	for range len(e.watcher.Events) {
		e.note(<-e.watcher.Events, &s)
	}
	return s, true
}

func (e *fileEvents) note(event fsnotify.Event, s *sighting) {
	name := filepath.Clean(event.Name)
	searched := e.searched[filepath.Dir(name)]
	if e.files[name] || searched && manifest.IsManifestName(name) {
		s.files[name] = s.files[name] || event.Has(fsnotify.Write|fsnotify.Remove|fsnotify.Rename)
	}
	if !event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
		return
	}
	info, err := os.Lstat(name)
	regular := err == nil && info.Mode().IsRegular()
	switch {
	case e.files[name] && regular:
		// It was replaced, and the list of files stands.
	case e.files[name], e.roots[name], e.watched[name], strings.HasPrefix(filepath.Base(name), "..data"):
		s.rescan = true
	case searched && (manifest.IsManifestName(name) || err == nil && !regular):
		s.rescan = true
	}
}
