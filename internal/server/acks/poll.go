package acks

import (
	"math/rand/v2"
	"time"

	"github.com/routeset/xds/internal/server/conditions"
	"github.com/routeset/xds/internal/server/worklist"
	"github.com/routeset/xds/pkg/mesh"
)

const (
	// patience is how long an edit may be under way before its status says so. Most are done by then, and cost one write.
	patience = time.Second
	// recheckPatience is the same for a generation that was Programmed already, when a Service under it changes.
	recheckPatience = 2 * ReconnectGrace
	// turnTime is how long a question keeps its place while others wait.
	turnTime = 3 * time.Second
	// backlogQuestions leaves room for fresh edits.
	backlogQuestions = MaxQuestions * 3 / 4
)

// Poll finds out from all replicas whether hosts are Programmed.
//
// A yes stands until the host compiles to something else or a proxy rejects it. A proxy that
// connects later is sent that state or a newer one, and must not unsettle every status in the mesh.
type Poll struct {
	// settled has the digest that each host was last found Programmed with.
	settled map[mesh.ID]uint64
	open    map[mesh.ID]*pending
	// published is the part of open that is being asked, and waiting the rest.
	published map[mesh.ID]*pending
	waiting   worklist.List[mesh.ID]
	changed   bool
	// giveUp is how long a question waits for a silent replica before it makes room.
	giveUp time.Duration
}

// pending is a host that is not known to be Programmed.
type pending struct {
	Question
	patience time.Duration
	// first and last are when it was asked. answered says that every replica has spoken since last.
	first, last time.Time
	answered    bool
	// finding is empty until there is something to report.
	finding conditions.Verdict
}

// overdue reports whether the host has been under way for long enough that its status should say so.
func (p *pending) overdue(now time.Time) bool {
	return now.Sub(p.first) > p.patience && (p.answered || now.Sub(p.last) > p.patience)
}

// NewPoll returns a Poll in which a question waits for a silent replica until giveUp, if others need its room.
func NewPoll(giveUp time.Duration) *Poll {
	return &Poll{settled: map[mesh.ID]uint64{}, open: map[mesh.ID]*pending{}, published: map[mesh.ID]*pending{}, giveUp: giveUp}
}

// Verdict says what is known about one state of a host, and starts to ask if that is nothing.
// stored says that the cluster already calls the present generation of all its routes Programmed.
func (p *Poll) Verdict(id mesh.ID, digest uint64, stored, fresh bool) conditions.Verdict {
	entry, last := p.open[id], p.settled[id]
	switch {
	case entry != nil && entry.Digest == digest:
		return entry.finding
	case last == digest, last == 0 && entry == nil && stored:
		p.settled[id] = digest
		return programmed
	}
	p.begin(id, digest, stored, fresh)
	return conditions.Verdict{}
}

func (p *Poll) begin(id mesh.ID, digest uint64, stored, fresh bool) {
	next := &pending{Question: Question{Host: id, Digest: digest}, patience: patience}
	if stored {
		next.patience = recheckPatience
	}
	p.Forget(id)
	p.open[id] = next
	p.waiting.Add(id, fresh)
}

// Forget drops what is known and asked about a host.
func (p *Poll) Forget(id mesh.ID) {
	p.changed = p.changed || p.published[id] != nil
	delete(p.settled, id)
	delete(p.open, id)
	delete(p.published, id)
	p.waiting.Remove(id)
}

// Reply is the latest Report of a live replica.
type Reply struct {
	Replica string
	Report
}

// Hear takes in the replicas' reports, and lists the hosts whose verdict is new.
func (p *Poll) Hear(now time.Time, replicas []Reply) (decided []mesh.ID) {
	answers := make([]map[uint64]Answer, len(replicas))
	for i, reply := range replicas {
		answers[i] = make(map[uint64]Answer, len(reply.Answers))
		for _, a := range reply.Answers {
			answers[i][a.Token] = a
		}
		for _, id := range reply.Rejected {
			if digest := p.settled[id]; digest != 0 {
				p.begin(id, digest, true, true)
			}
		}
	}
	for id, entry := range p.published {
		var t tally
		for i, reply := range replicas {
			a, spoke := answers[i][entry.Token]
			t.count(reply.Replica, a, spoke)
		}
		entry.answered = len(t.silent) == 0
		switch v := t.verdict(); {
		case v.OK && len(replicas) > 0:
			p.Forget(id)
			p.settled[id] = entry.Digest
			decided = append(decided, id)
		case v.OK, v == entry.finding:
		case v.Reason == conditions.ReasonRejected, entry.overdue(now):
			entry.finding = v
			decided = append(decided, id)
		}
	}
	return decided
}

// Publish fills the Lease's room for questions, and reports whether they are other than last time.
func (p *Poll) Publish(now time.Time, isFresh func(mesh.ID) bool) ([]Question, bool) {
	for p.waiting.Len() > 0 {
		id := p.waiting.First()
		room := backlogQuestions
		if isFresh(id) {
			room = MaxQuestions
		}
		if len(p.published) >= room && !p.makeRoom(now) {
			break
		}
		entry := p.open[id]
		entry.Token, entry.last, entry.answered = rand.Uint64(), now, false
		if entry.first.IsZero() {
			entry.first = now
		}
		p.waiting.Remove(id)
		p.published[id] = entry
		p.changed = true
	}
	if !p.changed {
		return nil, false
	}
	p.changed = false
	questions := make([]Question, 0, len(p.published))
	for _, entry := range p.published {
		questions = append(questions, entry.Question)
	}
	return questions, true
}

// makeRoom sends a question that has had its turn to the back, so that stuck hosts cannot keep others out.
func (p *Poll) makeRoom(now time.Time) bool {
	for id, entry := range p.published {
		if age := now.Sub(entry.last); entry.answered && age > turnTime || age > max(turnTime, p.giveUp) {
			delete(p.published, id)
			p.waiting.Add(id, false)
			return true
		}
	}
	return false
}
