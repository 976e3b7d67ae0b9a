package replicas

import (
	"context"
	"math"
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

	"github.com/routeset/xds/internal/kube"
)

// leaveTimeout keeps an API server that is down from holding up a shutdown.
const leaveTimeout = 2 * time.Second

var keepLeases = kube.Task{
	What:       "keep this replica's Lease, so no status is written",
	Permission: "get, list, watch, create, update and delete on leases.coordination.k8s.io in the --lease-namespace",
}

func (r *Replica) meta(name, role string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.Namespace, Name: name, Labels: map[string]string{leaseLabel: role}}
}

// save creates a Lease or, if it has a resourceVersion, replaces that version.
func (r *Replica) save(ctx context.Context, lease *coordinationv1.Lease) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.WriteTimeout)
	defer cancel()
	if lease.ResourceVersion == "" {
		return r.leases.Create(ctx, lease, metav1.CreateOptions{FieldManager: kube.FieldManager})
	}
	return r.leases.Update(ctx, lease, metav1.UpdateOptions{FieldManager: kube.FieldManager})
}

// find returns nil if there is no such Lease.
func (r *Replica) find(ctx context.Context, name string) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, kube.WriteTimeout)
	defer cancel()
	found, err := r.leases.List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil || len(found.Items) == 0 {
		return nil, err
	}
	return &found.Items[0], nil
}

func (r *Replica) remove(ctx context.Context, name string, options metav1.DeleteOptions, timeout time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := r.leases.Delete(ctx, name, options); !apierrors.IsNotFound(err) {
		r.Failures.Note(ctx, keepLeases, err)
	}
}

// publish renews the replica's Lease with a report, and says whether that worked.
func (r *Replica) publish(ctx context.Context, next report) bool {
	lease := &coordinationv1.Lease{ObjectMeta: r.meta(replicaLease+r.Name, roleReplica)}
	if r.lease == nil {
		// A restarted container finds the Lease of its last life.
		found, err := r.find(ctx, lease.Name)
		if err != nil {
			r.Failures.Note(ctx, keepLeases, err)
			return false
		}
		r.lease = found
	}
	if r.lease != nil {
		lease.UID, lease.ResourceVersion = r.lease.UID, r.lease.ResourceVersion
	}
	lease.Annotations = next.annotations(r.census.ListJSON())
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: new(r.Name), LeaseDurationSeconds: new(int32(r.LeaseDuration / time.Second)), RenewTime: new(metav1.NowMicro()),
	}
	saved, err := r.save(ctx, lease)
	if err != nil {
		r.Failures.Note(ctx, keepLeases, err)
		r.lease = nil
		return false
	}
	r.lease, r.published, r.renewed = saved, next, time.Now()
	return true
}

// campaign takes the leader's Lease as it was last seen, so of several candidates one wins.
// That Lease is not renewed: it holds for as long as its holder's own does.
func (r *Replica) campaign(ctx context.Context, seen *coordinationv1.Lease) bool {
	lease := &coordinationv1.Lease{ObjectMeta: r.meta(leaderLease, roleLeader)}
	lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: new(r.Name), AcquireTime: new(metav1.NowMicro())}
	if seen != nil {
		lease.ResourceVersion = seen.ResourceVersion
		lease.Spec.LeaseTransitions = new(ptr.Deref(seen.Spec.LeaseTransitions, 0) + 1)
	}
	_, err := r.save(ctx, lease)
	r.Failures.Note(ctx, keepLeases, err)
	return err == nil || kube.LostRace(err)
}

func (r *Replica) deleteExpiredLeases(ctx context.Context, dead []peer) {
	for _, p := range dead {
		r.remove(ctx, p.lease.Name, kube.IfUnchanged(&p.lease), kube.WriteTimeout)
	}
}

// Leave deletes the replica's Lease, which also ends its lead. Call it after Run.
func (r *Replica) Leave(ctx context.Context) {
	r.remove(ctx, replicaLease+r.Name, metav1.DeleteOptions{}, leaveTimeout)
}

// watch keeps the store of Leases current until ctx ends.
func (r *Replica) watch(ctx context.Context) {
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			options.LabelSelector = leaseLabel
			list, err := r.leases.List(ctx, options)
			r.Failures.Note(ctx, keepLeases, err)
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.LabelSelector = leaseLabel
			w, err := r.leases.Watch(ctx, options)
			if apierrors.IsForbidden(err) {
				r.Failures.Note(ctx, keepLeases, err)
			}
			return w, err
		},
	}
	retries := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 1, Cap: time.Second, Steps: math.MaxInt32}
	cache.NewReflectorWithOptions(source, &coordinationv1.Lease{}, r.store, cache.ReflectorOptions{Name: "leases", Backoff: &retries}).
		RunWithContext(klog.NewContext(ctx, klog.Logger{}))
}
