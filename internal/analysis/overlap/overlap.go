// Package overlap answers one question about matches: is there a request that meets these and avoids those?
//
// It reasons about requests that carry each header, cookie and query parameter at most once.
// Any port, scheme and Host counts as possible, so a caller that knows better says so with one more Set.
package overlap

import (
	"maps"
	"slices"

	"github.com/routeset/xds/pkg/mesh"
)

// Verdict is the answer to a question.
type Verdict uint8

// The verdicts. Found and None are certain.
const (
	// Undecided means that the work ran out, or that only a request which may be impossible to send would do.
	Undecided Verdict = iota
	Found
	None
)

// Result is a Verdict with its evidence.
type Result struct {
	Verdict Verdict
	// Request is the witness of Found.
	Request Request
	// Blockers lists in order some indexes into avoid that are enough for None. It is empty if must alone is.
	Blockers []int
}

// Budget bounds the steps of one Find. A step takes some tens of nanoseconds.
const Budget = 1 << 20

// Solver holds what its questions share. It is not safe for concurrent use. The zero Solver is ready.
type Solver struct {
	ids       map[variable]int
	variables []variable
	patterns  map[mesh.Matcher]*pattern
	spent     int
}

// Set is the requests that meet any of some matches. It belongs to the Solver that made it. The zero Set is empty.
type Set struct{ alternatives [][]literal }

// Set prepares a rule's matches, once for any number of questions.
func (s *Solver) Set(matches ...mesh.Match) Set {
	set := Set{make([][]literal, len(matches))}
	for i := range matches {
		set.alternatives[i] = s.literals(&matches[i])
	}
	return set
}

// Spent counts the steps of all questions so far, for a caller that bounds its whole work.
func (s *Solver) Spent() int { return s.spent }

// Find looks for a request that is in every Set of must and in no Set of avoid.
func (s *Solver) Find(must, avoid []Set) Result {
	f := &search{Solver: s, avoid: avoid, slots: make([]slot, len(s.variables)), blockers: map[int]bool{}, work: Budget}
	for id, v := range s.variables {
		f.slots[id].value = v.kind.domain().initial()
	}
	found := f.meet(must)
	s.spent += Budget - int(f.work)
	switch {
	case f.work.exhausted(), !found && f.doubt:
		return Result{}
	case found:
		return Result{Verdict: Found, Request: f.request()}
	}
	return Result{Verdict: None, Blockers: slices.Sorted(maps.Keys(f.blockers))}
}

// budget is the steps that are left. Once it is exhausted no result counts, so a function may return anything.
type budget int

func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return !b.exhausted()
}

func (b *budget) exhausted() bool { return *b < 0 }

// slot is what is demanded of one variable, and a value that meets it.
type slot struct {
	literals []literal
	value    value
}

// search keeps one candidate request, and looks only at the avoided matches that the candidate runs into.
type search struct {
	*Solver
	avoid    []Set
	slots    []slot
	blockers map[int]bool
	work     budget
	// doubt says that a branch was given up without proof.
	doubt bool
}

// meet picks an alternative of each Set.
func (f *search) meet(must []Set) bool {
	if len(must) == 0 {
		return f.escape()
	}
	return slices.ContainsFunc(must[0].alternatives, func(all []literal) bool {
		return f.assume(all, func() bool { return f.meet(must[1:]) })
	})
}

// escape moves the candidate out of every avoided match.
func (f *search) escape() bool {
	hit, index := f.shortestHit()
	if index < 0 {
		sure := f.sendable()
		f.doubt = f.doubt || !sure
		return sure
	}
	f.blockers[index] = true
	// Each branch keeps the conditions before the one that it breaks, so that no request is tried twice.
	for i, l := range hit {
		l.negated = !l.negated
		if f.assume(append(slices.Clip(hit[:i]), l), f.escape) {
			return true
		}
	}
	return false
}

// shortestHit finds the avoided match with the fewest conditions that takes the candidate. The index is -1 if none does.
func (f *search) shortestHit() (hit []literal, index int) {
	index = -1
	for i, set := range f.avoid {
		for _, all := range set.alternatives {
			if (index < 0 || len(all) < len(hit)) && f.holds(all) {
				hit, index = all, i
			}
		}
	}
	return hit, index
}

func (f *search) holds(all []literal) bool {
	return !slices.ContainsFunc(all, func(l literal) bool { return !l.holds(f.slots[l.id].value, &f.work) })
}

// assume adds demands and goes on. It takes them back unless that ends in a witness.
func (f *search) assume(all []literal, then func() bool) bool {
	if !f.work.spend(1) {
		return false
	}
	if len(all) == 0 {
		return then()
	}
	l := all[0]
	at := &f.slots[l.id]
	before := *at
	at.literals = append(at.literals, l)
	possible := l.holds(at.value, &f.work)
	if !possible {
		at.value, possible = f.variables[l.id].kind.domain().solve(at.literals, &f.work)
	}
	if possible && f.assume(all[1:], then) {
		return true
	}
	*at = before
	return false
}
