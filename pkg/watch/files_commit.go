package watch

import (
	"cmp"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/object"
)

// servedObject follows an object that the compiler has, so that it can move in or between files without being put again.
type servedObject struct {
	// owner is nil for an orphan.
	owner   *watchedFile
	current atomic.Pointer[object.Object]
	// located means that a finding may hold one of its positions.
	located atomic.Bool
}

func (s *servedObject) locate(field string) object.Position {
	s.located.Store(true)
	return s.current.Load().Locate(field)
}

// update takes the object as it was just read. It gives what to put, or nil.
func (s *servedObject) update(o *object.Object) *object.Object {
	old := s.current.Swap(o)
	if old == o || old != nil && !s.located.Load() && reflect.DeepEqual(old.Value, o.Value) {
		return nil
	}
	s.located.Store(false)
	put := *o
	put.Source = s.locate
	return &put
}

// commit serves the files that are due, and gives the changes.
func (s *fileSet) commit(now time.Time) []object.Change {
	ready := s.withoutDuplicates(s.ready(now))
	for _, f := range ready {
		for _, o := range f.good.Objects {
			s.served[o.Ref].owner = nil
		}
	}
	var changes []object.Change
	for _, f := range ready {
		for _, o := range f.latest.Objects {
			served := s.served[o.Ref]
			if served == nil {
				served = &servedObject{}
				s.served[o.Ref] = served
			}
			served.owner = f
			if put := served.update(o); put != nil {
				changes = append(changes, object.Change{Ref: o.Ref, Object: put})
			}
		}
	}
	for _, f := range ready {
		// A file that was replaced has not waited, so what it lost may yet turn up in another.
		until := now
		if f.replaced && f.info != nil {
			until = now.Add(s.delays.removal)
		}
		for _, o := range f.good.Objects {
			if s.served[o.Ref].owner == nil {
				s.orphans[o.Ref] = until
			}
		}
		f.good, f.refusal = f.latest, nil
		s.settled(f)
	}
	return append(changes, s.dropOrphans(now)...)
}

// ready gives the valid files that have waited long enough, in name order, and refuses the invalid ones.
func (s *fileSet) ready(now time.Time) []*watchedFile {
	var ready []*watchedFile
	anyDue := false
	for f := range s.pending {
		switch due := !f.due.After(now); {
		case f.writing, f.early.After(now):
		case len(f.flaws) == 0:
			ready, anyDue = append(ready, f), anyDue || due
		case due:
			s.refuse(f, f.flaws)
		}
	}
	if !anyDue {
		return nil
	}
	slices.SortFunc(ready, func(a, b *watchedFile) int { return cmp.Compare(a.Path, b.Path) })
	return ready
}

// withoutDuplicates holds back each file that defines an object which another file has.
// Such a file keeps its old objects, which may in turn hold back others.
func (s *fileSet) withoutDuplicates(ready []*watchedFile) []*watchedFile {
	for {
		changing := map[*watchedFile]bool{}
		claims := map[object.Ref]*object.Object{}
		for _, f := range ready {
			changing[f] = true
			for _, o := range f.latest.Objects {
				if served := s.served[o.Ref]; claims[o.Ref] == nil || served != nil && served.owner == f {
					claims[o.Ref] = o
				}
			}
		}
		before := len(ready)
		ready = slices.DeleteFunc(ready, func(f *watchedFile) bool { return s.clashes(f, changing, claims) })
		if len(ready) == before {
			return ready
		}
	}
}

func (s *fileSet) clashes(f *watchedFile, changing map[*watchedFile]bool, claims map[object.Ref]*object.Object) bool {
	var found []diag.Diagnostic
	clash := false
	for _, o := range f.latest.Objects {
		served := s.served[o.Ref]
		if served != nil && served.owner != nil && !changing[served.owner] {
			clash = true
			// While the owner's own edit is under way, this may be a move.
			if owner := served.owner; !s.pending[owner] || owner.refusal != nil {
				found = append(found, manifest.Duplicate(served.current.Load(), o))
			}
		} else if first := claims[o.Ref]; first != o {
			clash, found = true, append(found, manifest.Duplicate(first, o))
		}
	}
	if len(found) > 0 {
		s.refuse(f, found)
	}
	return clash
}

func (s *fileSet) dropOrphans(now time.Time) []object.Change {
	if len(s.orphans) == 0 {
		return nil
	}
	var waiting []*manifest.File
	for f := range s.pending {
		waiting = append(waiting, f.latest)
	}
	wanted := refsOf(waiting...)
	var changes []object.Change
	for ref, until := range s.orphans {
		if s.served[ref].owner != nil {
			delete(s.orphans, ref)
		} else if !wanted[ref] && !until.After(now) {
			delete(s.orphans, ref)
			delete(s.served, ref)
			changes = append(changes, object.Change{Ref: ref})
		}
	}
	return changes
}

func (s *fileSet) refuse(f *watchedFile, found []diag.Diagnostic) {
	if slices.Equal(found, f.refusal) {
		return
	}
	f.refusal = found
	for _, d := range found {
		s.Log.Error("keeping the file's last good content", "file", f.Path, "finding", d.String())
	}
}

// refused gives the findings of all files that are refused.
func (s *fileSet) refused() []diag.Diagnostic {
	var all []diag.Diagnostic
	for f := range s.pending {
		all = append(all, f.refusal...)
	}
	diag.Sort(all)
	return all
}
