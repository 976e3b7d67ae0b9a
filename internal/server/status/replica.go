package status

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/routeset/xds/pkg/mesh"
)

// replica keeps this process's Lease, answers the leader and stands for election.
type replica struct {
	Options
	api        *client
	trouble    *trouble
	inbox      *inbox
	leaseStore *leaseStore
	wake       signal
	// asking holds the writer's questions.
	asking atomic.Pointer[[]question]

	// spoken says that a proxy has sent something since the writer last asked.
	spoken flag

	ackReporter  ackReporter
	disconnected disconnectedFinder
	// lease is nil until it has been written, and after a failure.
	lease     *coordinationv1.Lease
	published report
	renewed   time.Time
}

func (r *replica) view() view {
	model := r.inbox.model()
	return r.leaseStore.view(time.Now(), func(name string) bool {
		return model != nil && model.Pod(mesh.ID{Namespace: r.Namespace, Name: name}) != nil
	})
}

func (r *replica) ask(questions []question) {
	r.asking.Store(&questions)
	r.wake.raise()
}

func (r *replica) run(ctx context.Context) {
	for renewal := r.LeaseDuration / 4; ; {
		v, model := r.view(), r.inbox.model()
		questions, due := v.questions, time.Since(r.renewed) >= renewal
		if v.leading {
			questions = ptr.Deref(r.asking.Load(), nil)
		}
		next := r.ackReporter.report(time.Now(), model, questions, due)
		switch {
		case !v.leading || model == nil:
			r.disconnected.stop()
		case due:
			r.disconnected.search(time.Now(), model.Pods(""), v.live)
		}
		if v.leading {
			next.Questions, next.Disconnected = questions, r.disconnected.found.Load()
		}
		working := true
		if due || next.adds(r.published) {
			working = r.publish(ctx, next)
		}
		if v.vacant && model != nil {
			working = r.campaign(ctx, v.leader) && working
		}
		if v.leading && due {
			r.deleteExpiredLeases(ctx, v.dead)
		}
		rest, patience := r.ackReporter.pause(), time.Until(r.renewed.Add(renewal))
		if !working {
			rest = time.Second
		}
		if len(questions) > 0 {
			patience = min(patience, r.ackReporter.interval(time.Now()))
		}
		if !sleep(ctx, rest) || !r.wake.wait(ctx, patience-rest) {
			return
		}
	}
}

func (r *replica) meta(name, role string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Labels: map[string]string{leaseLabel: role}}
}

// publish renews the replica's Lease with a report, and says whether that worked.
func (r *replica) publish(ctx context.Context, next report) bool {
	lease := &coordinationv1.Lease{ObjectMeta: r.meta(replicaLease+r.Name, roleReplica)}
	if r.lease == nil {
		// A restarted container finds the Lease of its last life.
		var found coordinationv1.LeaseList
		if err := r.api.leases.named(ctx, r.Namespace, lease.Name).Into(&found); err != nil {
			r.trouble.note(ctx, keepLeases, err)
			return false
		}
		if len(found.Items) > 0 {
			r.lease = &found.Items[0]
		}
	}
	if r.lease != nil {
		lease.UID, lease.ResourceVersion = r.lease.UID, r.lease.ResourceVersion
	}
	lease.Annotations = next.annotations(r.ackReporter.proxyList())
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: new(r.Name), LeaseDurationSeconds: new(int32(r.LeaseDuration / time.Second)), RenewTime: new(metav1.NowMicro()),
	}
	if err := r.api.leases.save(ctx, lease); err != nil {
		r.trouble.note(ctx, keepLeases, err)
		r.lease = nil
		return false
	}
	r.lease, r.published, r.renewed = lease, next, time.Now()
	return true
}

// campaign takes the leader's Lease as it was last seen, so of several candidates one wins.
// That Lease is not renewed: it holds for as long as its holder's own does.
func (r *replica) campaign(ctx context.Context, seen *coordinationv1.Lease) bool {
	lease := &coordinationv1.Lease{ObjectMeta: r.meta(leaderLease, roleLeader)}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(r.Name), AcquireTime: new(metav1.NowMicro())}
	if seen != nil {
		lease.ResourceVersion, lease.Spec.LeaseTransitions = seen.ResourceVersion, new(ptr.Deref(seen.Spec.LeaseTransitions, 0)+1)
	}
	err := r.api.leases.save(ctx, lease)
	r.trouble.note(ctx, keepLeases, err)
	return err == nil || lostRace(err)
}

func (r *replica) deleteExpiredLeases(ctx context.Context, dead []peer) {
	for _, p := range dead {
		if err := r.api.leases.remove(ctx, &p.lease); !apierrors.IsNotFound(err) {
			r.trouble.note(ctx, keepLeases, err)
		}
	}
}

// leave deletes the replica's Lease, which also ends its lead.
func (r *replica) leave(ctx context.Context) {
	request := r.api.leases.at(r.api.leases.rest.Delete(), r.Namespace).Name(replicaLease + r.Name)
	err := request.Timeout(2 * time.Second).MaxRetries(0).Do(ctx).Error()
	if !apierrors.IsNotFound(err) {
		r.trouble.note(ctx, keepLeases, err)
	}
}

// watch keeps the store of Leases current until ctx ends.
func (r *replica) watch(ctx context.Context) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = leaseLabel
			list, err := r.api.leases.query(r.Namespace, options).MaxRetries(0).Do(ctx).Get()
			r.trouble.note(ctx, keepLeases, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector, options.Watch = leaseLabel, true
			w, err := r.api.leases.query(r.Namespace, options).MaxRetries(0).Watch(ctx)
			if apierrors.IsForbidden(err) {
				r.trouble.note(ctx, keepLeases, err)
			}
			return w, err
		},
	}
	retries := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 1, Cap: time.Second, Steps: math.MaxInt32}
	cache.NewReflectorWithOptions(source, &coordinationv1.Lease{}, r.leaseStore, cache.ReflectorOptions{Name: "leases", Backoff: &retries}).
		RunWithContext(klog.NewContext(ctx, klog.Logger{}))
}
