package status

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

func never(object.Ref) bool { return false }

// Replicas compile, answer and are heard in any order, and the leader's RouteSet keeps changing.
func TestProgrammedNeedsAYesToThisStateFromEveryReplica(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		q, now, state := newAckPoll(time.Minute), time.Unix(1e9, 0), uint64(1)
		replicas, compiled := make([]peer, 3), make([]uint64, 3)
		var questions []question
		lead := func() verdict {
			now = now.Add(time.Second)
			q.hear(now, replicas)
			v := q.verdict(web, state, false, true)
			if published, changed := q.publish(now, never); changed {
				questions = published
			}
			return v
		}
		reply := func(i int) {
			replicas[i].report.Answers = nil
			for _, asked := range questions {
				replicas[i].report.Answers = append(replicas[i].report.Answers, answer{Token: asked.Token, Behind: asked.Digest != compiled[i]})
			}
		}
		one := rapid.IntRange(0, len(replicas)-1)
		t.Repeat(map[string]func(*rapid.T){
			"edit":    func(*rapid.T) { state++ },
			"compile": func(t *rapid.T) { compiled[one.Draw(t, "replica")] = state },
			"answer":  func(t *rapid.T) { reply(one.Draw(t, "replica")) },
			"elect":   func(*rapid.T) { q = newAckPoll(time.Minute) },
			"lead": func(t *rapid.T) {
				if lead().ok {
					require.Equal(t, state, slices.Min(compiled))
				}
			},
		})
		lead()
		for i := range replicas {
			compiled[i] = state
			reply(i)
		}
		require.True(t, lead().ok)
	})
}

func TestStuckRouteSetsKeepNoOtherFromItsTurn(t *testing.T) {
	q, now := newAckPoll(time.Minute), time.Unix(1e9, 0)
	for i := range 5 * maxQuestions {
		q.verdict(mesh.ID{Name: strconv.Itoa(i)}, 1, false, false)
	}
	q.verdict(web, 1, false, false)
	var r report
	for range 10 {
		now = now.Add(turnTime + 1)
		q.hear(now, []peer{{report: r}})
		questions, _ := q.publish(now, never)
		require.LessOrEqual(t, len(questions), maxQuestions)
		r.Answers = nil
		for _, asked := range questions {
			r.Answers = append(r.Answers, answer{Token: asked.Token, Behind: asked.Host != web})
		}
	}
	assert.Equal(t, programmed, q.verdict(web, 1, false, false))
	assert.Equal(t, reasonPending, q.verdict(mesh.ID{Name: "300"}, 1, false, false).reason)
}
