package replicas

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/server/acks"
	"github.com/routeset/xds/internal/server/compact"
)

// scene is the leaseStore of the replica "self", on a clock that the test moves.
type scene struct {
	*leaseStore
	now     time.Time
	version int
	pods    bool
}

func newScene(leader string) *scene {
	s := &scene{leaseStore: &leaseStore{self: "self", peers: map[string]*peer{}}, now: time.Unix(1e9, 0)}
	s.renew("self", report{})
	s.renew("other", report{Report: acks.Report{Serving: true}})
	s.set(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: leaderLease},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &leader},
	}, s.now)
	return s
}

func (s *scene) renew(name string, r report) {
	s.version++
	s.set(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            replicaLease + name,
			ResourceVersion: strconv.Itoa(s.version),
			Annotations:     map[string]string{reportKey: compact.JSON(r)},
		},
		Spec: coordinationv1.LeaseSpec{LeaseDurationSeconds: new(int32(15))},
	}, s.now)
}

// pass lets seconds go by in which only this replica renews.
func (s *scene) pass(seconds int) {
	for range seconds {
		s.now = s.now.Add(time.Second)
		s.renew("self", report{})
	}
}

func (s *scene) look() view { return s.view(s.now, func(string) bool { return s.pods }) }

func TestASilentLeaderIsReplacedOnceItsLeaseRunsOut(t *testing.T) {
	s := newScene("other")
	s.pass(15)
	assert.False(t, s.look().vacant)
	assert.Len(t, s.look().live, 2)
	s.pass(1)
	assert.True(t, s.look().vacant)
	assert.Len(t, s.look().dead, 1)
}

func TestAnOutageKillsNobodyAndEndsTheLead(t *testing.T) {
	s := newScene("self")
	assert.True(t, s.look().leading)
	s.now = s.now.Add(time.Hour)
	assert.False(t, s.look().leading)
	assert.False(t, s.look().vacant)
	s.pass(15)
	assert.True(t, s.look().leading)
	assert.Len(t, s.look().live, 2, "the other has had no full Lease to come back in")
}

func TestASilentReplicaWithProxiesAndAPodCountsForLonger(t *testing.T) {
	s := newScene("other")
	s.pods = true
	s.pass(15 * cutOffFactor)
	assert.True(t, s.look().vacant, "but it does not lead")
	assert.Len(t, s.look().live, 2)
	s.pass(1)
	assert.Len(t, s.look().live, 1)
}

func TestAReplicaThatLeftCountsWhileItsProxiesMove(t *testing.T) {
	s := newScene("other")
	s.drop(replicaLease+"other", s.now)
	s.pass(5)
	assert.True(t, s.look().vacant)
	assert.Len(t, s.look().live, 2)
	s.pass(1)
	assert.Len(t, s.look().live, 1)
}
