package status

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

const (
	// patience is how long an edit may be under way before its status says so. Most are done by then, and cost one write.
	patience = time.Second
	// recheckPatience is the same for a generation that was Programmed already, when a Service under it changes.
	recheckPatience = 2 * reconnectGrace
	// turnTime is how long a question keeps its place while others wait.
	turnTime = 3 * time.Second
	// backlogQuestions leaves room for fresh edits.
	backlogQuestions = maxQuestions * 3 / 4
)

// ackPoll finds out from all replicas whether RouteSets are Programmed.
//
// A yes stands until the RouteSet compiles to something else or a proxy rejects it. A proxy that
// connects later is sent that state or a newer one, and must not unsettle every status in the mesh.
type ackPoll struct {
	// settled has the digest that each RouteSet was last found Programmed with.
	settled map[mesh.ID]uint64
	open    map[mesh.ID]*poll
	// published is the part of open that is being asked, and waiting the rest.
	published map[mesh.ID]*poll
	waiting   queue
	changed   bool
	// giveUp is how long a question waits for a silent replica before it makes room.
	giveUp time.Duration
}

// poll is a RouteSet that is not known to be Programmed.
type poll struct {
	question
	patience time.Duration
	// first and last are when it was asked. answered says that every replica has spoken since last.
	first, last time.Time
	answered    bool
	// finding is empty until there is something to report.
	finding verdict
}

// verdict is a condition without its type. The zero verdict says nothing yet.
type verdict struct {
	ok              bool
	reason, message string
}

var programmed = verdict{true, "Programmed", "Every proxy that holds this host has acknowledged it."}

func newAckPoll(giveUp time.Duration) ackPoll {
	return ackPoll{settled: map[mesh.ID]uint64{}, open: map[mesh.ID]*poll{}, published: map[mesh.ID]*poll{}, giveUp: giveUp}
}

// verdict says what is known about one state of a RouteSet, and starts to ask if that is nothing.
// stored says that the cluster already calls this generation Programmed.
func (q *ackPoll) verdict(id mesh.ID, digest uint64, stored, fresh bool) verdict {
	m, last := q.open[id], q.settled[id]
	switch {
	case m != nil && m.Digest == digest:
		return m.finding
	case last == digest, last == 0 && m == nil && stored:
		q.settled[id] = digest
		return programmed
	}
	q.begin(id, digest, stored, fresh)
	return verdict{}
}

func (q *ackPoll) begin(id mesh.ID, digest uint64, stored, fresh bool) {
	next := &poll{question: question{Host: id, Digest: digest}, patience: patience}
	if stored {
		next.patience = recheckPatience
	}
	q.forget(id)
	q.open[id] = next
	q.waiting.add(routeSetRef(id), fresh)
}

func (q *ackPoll) forget(id mesh.ID) {
	q.changed = q.changed || q.published[id] != nil
	delete(q.settled, id)
	delete(q.open, id)
	delete(q.published, id)
	q.waiting.remove(routeSetRef(id))
}

// hear takes in the replicas' reports, and lists the RouteSets whose verdict is new.
func (q *ackPoll) hear(now time.Time, replicas []peer) (decided []mesh.ID) {
	answers := make([]map[uint64]answer, len(replicas))
	for i, p := range replicas {
		answers[i] = make(map[uint64]answer, len(p.report.Answers))
		for _, a := range p.report.Answers {
			answers[i][a.Token] = a
		}
		for _, id := range p.report.Rejected {
			if digest := q.settled[id]; digest != 0 {
				q.begin(id, digest, true, true)
			}
		}
	}
	for id, m := range q.published {
		var t tally
		for i, p := range replicas {
			a, spoke := answers[i][m.Token]
			t.count(p.name, a, spoke)
		}
		m.answered = len(t.silent) == 0
		switch v := t.verdict(); {
		case v.ok && len(replicas) > 0:
			q.forget(id)
			q.settled[id], decided = m.Digest, append(decided, id)
		case v.ok, v == m.finding:
		case v.reason == reasonRejected, now.Sub(m.first) > m.patience && (m.answered || now.Sub(m.last) > m.patience):
			m.finding, decided = v, append(decided, id)
		}
	}
	return decided
}

// publish fills the Lease's room for questions, and reports whether they are other than last time.
func (q *ackPoll) publish(now time.Time, isFresh func(object.Ref) bool) ([]question, bool) {
	for ref, ok := q.waiting.first(); ok; ref, ok = q.waiting.first() {
		room := backlogQuestions
		if isFresh(ref) {
			room = maxQuestions
		}
		if len(q.published) >= room && !q.makeRoom(now) {
			break
		}
		m := q.open[mesh.IDOf(ref)]
		m.Token, m.last, m.answered = rand.Uint64(), now, false
		if m.first.IsZero() {
			m.first = now
		}
		q.waiting.remove(ref)
		q.published[m.Host], q.changed = m, true
	}
	if !q.changed {
		return nil, false
	}
	q.changed = false
	questions := make([]question, 0, len(q.published))
	for m := range maps.Values(q.published) {
		questions = append(questions, m.question)
	}
	return questions, true
}

// makeRoom sends a question that has had its turn to the back, so that stuck RouteSets cannot keep others out.
func (q *ackPoll) makeRoom(now time.Time) bool {
	for id, m := range q.published {
		if age := now.Sub(m.last); m.answered && age > turnTime || age > max(turnTime, q.giveUp) {
			delete(q.published, id)
			q.waiting.add(routeSetRef(id), false)
			return true
		}
	}
	return false
}

// tally joins the replicas' answers to one question.
type tally struct {
	silent, behind, names []string
	lagging               int
	rejection             string
}

func (t *tally) count(replica string, a answer, spoke bool) {
	switch {
	case !spoke:
		t.silent = append(t.silent, replica)
	case a.Behind:
		t.behind = append(t.behind, replica)
	case a.Rejection != "" && t.rejection == "":
		t.rejection = fmt.Sprintf("Proxy %s rejected it: %s", a.Rejecter, a.Rejection)
	}
	t.lagging, t.names = t.lagging+a.Lagging, append(t.names, a.Names...)
}

func (t *tally) verdict() verdict {
	var parts []string
	list := func(label string, names []string, total int) {
		slices.Sort(names)
		if total > 0 {
			parts = append(parts, label+": "+some(names[:min(len(names), 2*maxNames)], total)+".")
		}
	}
	list("Proxies that have not acknowledged it", t.names, t.lagging)
	list("Replicas that have not compiled it", t.behind, len(t.behind))
	list("Replicas that have not answered", t.silent, len(t.silent))
	switch {
	case t.rejection != "":
		return verdict{false, reasonRejected, strings.Join(append(parts, t.rejection), " ")}
	case len(parts) > 0:
		return verdict{false, reasonPending, strings.Join(parts, " ")}
	}
	return programmed
}
