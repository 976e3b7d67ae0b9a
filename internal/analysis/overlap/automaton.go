package overlap

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// automaton is the DFA of a regexp that covers a whole text of bytes. States are made when first reached.
type automaton struct {
	program *syntax.Prog
	// lead is ASCII that every accepted text begins with.
	lead string
	// starts marks each byte that the regexp may treat unlike the one before it, and class numbers those runs.
	starts [256]bool
	class  [256]uint8
	// looksBack says that the regexp has an assertion, such as \b, so that a state must know its last byte.
	looksBack bool
	states    []state
	known     map[string]int32
}

type state struct {
	// threads are instructions whose empty moves have not been followed yet.
	threads []uint32
	// last is a byte like the last one read, or -1 at the start.
	last      rune
	accepting bool
	// next has the state that follows for each class, or unknown.
	next []int32
}

// The states that every automaton has, and the mark of a move that has not been worked out.
const (
	dead int32 = iota
	start
	unknown int32 = -1
)

func newAutomaton(source string) *automaton {
	// Like mesh.Matcher, a regexp that does not compile takes nothing.
	a := &automaton{program: &syntax.Prog{Inst: []syntax.Inst{{Op: syntax.InstFail}}}, known: map[string]int32{}}
	if re, err := syntax.Parse(source, syntax.Perl); err == nil {
		if program, err := syntax.Compile(re.Simplify()); err == nil {
			a.program = program
		}
	}
	a.lead, _ = a.program.Prefix()
	if end := strings.IndexFunc(a.lead, func(r rune) bool { return r > unicode.MaxASCII }); end >= 0 {
		a.lead = a.lead[:end]
	}
	a.classify()
	work := budget(0)
	a.state(nil, 0, &work)
	a.state([]uint32{uint32(a.program.Start)}, -1, &work)
	return a
}

func (a *automaton) classify() {
	mark := func(bounds ...rune) {
		for i, r := range bounds {
			r += rune(i % 2)
			if r < 256 {
				a.starts[r] = true
			}
		}
	}
	mark('\n', '\n')
	for i := range a.program.Inst {
		switch inst := &a.program.Inst[i]; {
		case inst.Op == syntax.InstEmptyWidth:
			a.looksBack = true
			mark('0', '9', 'A', 'Z', '_', '_', 'a', 'z')
		case len(inst.Rune) == 1:
			r := inst.Rune[0]
			mark(r, r)
			for other := unicode.SimpleFold(r); other != r && syntax.Flags(inst.Arg)&syntax.FoldCase != 0; other = unicode.SimpleFold(other) {
				mark(other, other)
			}
		default:
			mark(inst.Rune...)
		}
	}
	for b := 1; b < 256; b++ {
		a.class[b] = a.class[b-1]
		if a.starts[b] {
			a.class[b]++
		}
	}
}

// complete makes every state, after which the automaton is never written again.
func (a *automaton) complete() *automaton {
	work := budget(Budget)
	for from := int32(0); int(from) < len(a.states); from++ {
		for b := range 256 {
			a.step(from, byte(b), &work)
		}
	}
	return a
}

func (a *automaton) state(threads []uint32, last rune, work *budget) int32 {
	slices.Sort(threads)
	threads = slices.Compact(threads)
	switch {
	case len(threads) == 0, !a.looksBack:
		last = 0
	case syntax.IsWordChar(last):
		last = 'a'
	case last != '\n' && last != -1:
		last = ' '
	}
	key := []byte{byte(last)}
	for _, pc := range threads {
		key = binary.AppendUvarint(key, uint64(pc))
	}
	id, ok := a.known[string(key)]
	if !ok {
		s := state{threads: threads, last: last, next: slices.Repeat([]int32{unknown}, int(a.class[255])+1)}
		a.follow(&s, -1, work, func(inst *syntax.Inst) { s.accepting = s.accepting || inst.Op == syntax.InstMatch })
		id = int32(len(a.states))
		a.known[string(key)], a.states = id, append(a.states, s)
	}
	return id
}

// follow visits each instruction that reads or matches and that s reaches before the byte next, which is -1 at the end.
func (a *automaton) follow(s *state, next rune, work *budget, visit func(*syntax.Inst)) {
	context, seen := syntax.EmptyOpContext(s.last, next), map[uint32]bool{}
	for todo := slices.Clone(s.threads); len(todo) > 0; {
		pc := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if seen[pc] {
			continue
		}
		seen[pc] = true
		switch inst := &a.program.Inst[pc]; inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			todo = append(todo, inst.Out, inst.Arg)
		case syntax.InstNop, syntax.InstCapture:
			todo = append(todo, inst.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^context == 0 {
				todo = append(todo, inst.Out)
			}
		case syntax.InstFail:
		default:
			visit(inst)
		}
	}
	work.spend(4 + len(seen))
}

func (a *automaton) step(from int32, b byte, work *budget) int32 {
	next := &a.states[from].next[a.class[b]]
	if *next == unknown {
		var threads []uint32
		a.follow(&a.states[from], rune(b), work, func(inst *syntax.Inst) {
			if inst.MatchRune(rune(b)) {
				threads = append(threads, inst.Out)
			}
		})
		*next = a.state(threads, rune(b), work)
	}
	return *next
}

func (a *automaton) accepts(text string, work *budget) bool {
	at := start
	for i := 0; i < len(text) && at != dead && !work.exhausted(); i++ {
		at = a.step(at, text[i], work)
	}
	return a.states[at].accepting
}

// term is an automaton, or its complement.
type term struct {
	*automaton
	negated bool
}

// shortest searches the product of the automata, breadth first, for a text that every term takes.
func shortest(terms []term, work *budget) (string, bool) {
	type node struct {
		states []int32
		parent int
		via    byte
	}
	letters := alphabet(terms)
	queue, seen := []node{{states: slices.Repeat([]int32{start}, len(terms))}}, map[string]bool{}
	next, key := make([]int32, len(terms)), []byte(nil)
	for at := 0; at < len(queue) && !work.exhausted(); at++ {
		if accepted(terms, queue[at].states) {
			var text []byte
			for ; at > 0; at = queue[at].parent {
				text = append(text, queue[at].via)
			}
			slices.Reverse(text)
			return string(text), true
		}
		for _, b := range letters {
			if !advance(terms, queue[at].states, b, next, work) {
				continue
			}
			key = key[:0]
			for _, id := range next {
				key = binary.AppendUvarint(key, uint64(id))
			}
			if !seen[string(key)] {
				seen[string(key)], queue = true, append(queue, node{slices.Clone(next), at, b})
			}
		}
	}
	return "", false
}

func accepted(terms []term, states []int32) bool {
	for i, t := range terms {
		if t.states[states[i]].accepting == t.negated {
			return false
		}
	}
	return true
}

// advance moves every term by one byte. It reports false if no text can be accepted from there.
func advance(terms []term, from []int32, b byte, to []int32, work *budget) bool {
	for i, t := range terms {
		to[i] = t.step(from[i], b, work)
		if !work.spend(1) || to[i] == dead && !t.negated {
			return false
		}
	}
	return true
}

// alphabet picks one byte of each run that no term tells apart, the most readable first.
func alphabet(terms []term) []byte {
	var run [256]int
	for b := 1; b < 256; b++ {
		run[b] = run[b-1]
		if slices.ContainsFunc(terms, func(t term) bool { return t.starts[b] }) {
			run[b]++
		}
	}
	var letters []byte
	var taken [256]bool
	for _, span := range [][2]int{{'a', 'z'}, {'1', '9'}, {'A', 'Z'}, {'-', '~'}, {'!', 255}, {0, ' '}} {
		for b := span[0]; b <= span[1]; b++ {
			if !taken[run[b]] {
				taken[run[b]], letters = true, append(letters, byte(b))
			}
		}
	}
	return letters
}
