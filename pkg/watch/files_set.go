package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// watchedFile is one file: the content that is served, and that which waits to be.
type watchedFile struct {
	manifest.Input
	listed bool
	// info describes the file that latest was read from. It is nil if there is none.
	info         fs.FileInfo
	readFrom     string
	good, latest *manifest.File
	// flaws are those of latest by itself.
	flaws []diag.Diagnostic
	// refusal is what has been reported for it.
	refusal []diag.Diagnostic
	// Latest is taken at due, or from early on along with another file.
	early, due time.Time
	// writing means that a writer was at work at the last look.
	writing bool
	// replaced means that latest came in one step, so it is complete.
	replaced bool
}

// fileSet decides when the content of each file is served. One goroutine owns it.
type fileSet struct {
	Files
	byPath, byReal map[string]*watchedFile
	// pending are the files that need a look, or whose latest content is not served.
	pending map[*watchedFile]bool
	served  map[object.Ref]*servedObject
	// orphans have left their file. Each stays until its time, and while another file that is pending has it.
	orphans map[object.Ref]time.Time
}

func newFileSet(f Files) *fileSet {
	return &fileSet{
		Files: f, byPath: map[string]*watchedFile{}, pending: map[*watchedFile]bool{},
		served: map[object.Ref]*servedObject{}, orphans: map[object.Ref]time.Time{},
	}
}

// load reads every file for the first time.
func (s *fileSet) load(ctx context.Context, inputs []manifest.Input) error {
	infos := make([]fs.FileInfo, len(inputs))
	for i, in := range inputs {
		if in.Real == "" {
			continue
		}
		for waited := false; openForWriting(in.Path); waited = true {
			if !waited {
				s.Log.Info("waiting for a writer to close the file", "file", in.Path)
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(writerPoll):
			}
		}
		infos[i], _ = os.Stat(in.Path) // Reading reports the error.
	}
	files, err := manifest.ReadAll(inputs, s.Options)
	if err != nil {
		return err
	}
	if found := flawsOf(files...); len(found) > 0 {
		return &InvalidError{found}
	}
	for i, in := range inputs {
		f := &watchedFile{Input: in, info: infos[i], readFrom: in.Real, good: &manifest.File{}, latest: files[i]}
		s.byPath[in.Path], s.pending[f] = f, true
	}
	s.list(inputs)
	return nil
}

func flawsOf(files ...*manifest.File) []diag.Diagnostic {
	objects, found := manifest.Merge(files)
	for _, o := range objects {
		found = append(found, diag.Problems(o)...)
	}
	diag.Sort(found)
	return found
}

// list takes a new list of files, and has all of them looked at.
func (s *fileSet) list(inputs []manifest.Input) {
	for _, f := range s.byPath {
		f.listed, s.pending[f] = false, true
	}
	s.byReal = make(map[string]*watchedFile, len(inputs))
	for _, in := range inputs {
		if in.Real == "" {
			continue
		}
		f := s.byPath[in.Path]
		if f == nil {
			f = &watchedFile{good: &manifest.File{}}
			f.latest = f.good
		}
		f.Input, f.listed = in, true
		s.byPath[in.Path], s.byReal[in.Real], s.pending[f] = f, f, true
	}
}

// examine reads the files that have changed.
func (s *fileSet) examine(seen map[string]bool, now time.Time) {
	for path := range seen {
		if f := s.byReal[path]; f != nil {
			s.pending[f] = true
		}
	}
	// Files that were replaced together, as in a ConfigMap, are one edit and wait for each other.
	var together []*watchedFile
	var last time.Time
	for f := range s.pending {
		if f.Real == "" {
			continue
		}
		if s.look(f, seen[f.Real], now) {
			f.replaced = true
			if together = append(together, f); f.due.After(last) {
				last = f.due
			}
		}
		if f.latest == f.good && !f.writing {
			s.settled(f)
		}
	}
	if len(together) > 1 && !losesAny(together) {
		last = now
	}
	for _, f := range together {
		f.early, f.due = last, last
	}
}

// look brings latest up to date. It reports whether the file was replaced or removed in one step.
func (s *fileSet) look(f *watchedFile, written bool, now time.Time) (replaced bool) {
	// The real path keeps to one version of a ConfigMap, even if its link is swapped meanwhile.
	info, err := os.Stat(f.Real)
	if !f.listed || errors.Is(err, fs.ErrNotExist) {
		return s.vanish(f, now)
	}
	if !written && !f.writing && f.readFrom == f.Real && sameContent(f.info, info) {
		return false
	}
	// A file system may give a new file the number of one that was removed, but not in another place.
	inPlace := written || f.writing || f.readFrom == f.Real && (f.info == nil || os.SameFile(f.info, info))
	if f.writing = openForWriting(f.Real); f.writing {
		return false
	}
	latest, err := manifest.Read(f.Input, s.Options, f.good)
	after, _ := os.Stat(f.Real)
	if errors.Is(err, fs.ErrNotExist) {
		return s.vanish(f, now)
	}
	if err != nil {
		latest = &manifest.File{Diagnostics: []diag.Diagnostic{{
			Level: diag.Invalid, Code: "unreadable-file", Cause: err.Error(), Fix: "check the file's permissions",
			Position: object.Position{File: f.Path, Line: 1, Column: 1},
		}}}
	} else if f.writing = os.SameFile(info, after) && !sameContent(info, after); f.writing {
		return false
	}
	f.info, f.readFrom, f.latest, f.flaws = info, f.Real, latest, flawsOf(latest)
	f.replaced = false
	valid := len(f.flaws) == 0
	if valid {
		f.refusal = nil
	}
	switch lost := valid && len(lostObjects(f.good, latest)) > 0; {
	case inPlace && (lost || valid && latest.Lines < f.good.Lines):
		f.due = now.Add(s.delays.shrink)
		f.early = f.due
	case inPlace:
		f.early, f.due = now.Add(s.delays.settle/2), now.Add(s.delays.settle)
	default:
		f.early, f.due = now, now
	}
	return !inPlace
}

// vanish notes that a file is gone, and reports whether that is news.
func (s *fileSet) vanish(f *watchedFile, now time.Time) bool {
	if f.writing = false; f.info == nil {
		return false
	}
	f.info, f.latest, f.flaws, f.refusal, f.due = nil, &manifest.File{}, nil, nil, now.Add(s.delays.removal)
	return true
}

func sameContent(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// losesAny reports whether an object is gone from these files, and has not just moved between them.
func losesAny(files []*watchedFile) bool {
	var before, after manifest.File
	for _, f := range files {
		before.Objects, after.Objects = append(before.Objects, f.good.Objects...), append(after.Objects, f.latest.Objects...)
	}
	return len(lostObjects(&before, &after)) > 0
}

// lostObjects are those of before that are not in after.
func lostObjects(before, after *manifest.File) []object.Ref {
	var lost []object.Ref
	kept := refsOf(after)
	for _, o := range before.Objects {
		if !kept[o.Ref] {
			lost = append(lost, o.Ref)
		}
	}
	return lost
}

func refsOf(files ...*manifest.File) map[object.Ref]bool {
	refs := map[object.Ref]bool{}
	for _, f := range files {
		for _, o := range f.Objects {
			refs[o.Ref] = true
		}
	}
	return refs
}

// settled notes that what a file holds is served.
func (s *fileSet) settled(f *watchedFile) {
	delete(s.pending, f)
	if !f.listed && f.Real != "" {
		delete(s.byPath, f.Path)
	}
}

// nextDue is the first time after now at which a file or an orphan needs another look.
func (s *fileSet) nextDue(now time.Time) (at time.Time, ok bool) {
	consider := func(due time.Time) {
		if due.After(now) && (!ok || due.Before(at)) {
			at, ok = due, true
		}
	}
	for _, until := range s.orphans {
		consider(until)
	}
	for f := range s.pending {
		if f.writing {
			consider(time.Now().Add(writerPoll))
		} else {
			consider(f.due)
		}
	}
	return at, ok
}
