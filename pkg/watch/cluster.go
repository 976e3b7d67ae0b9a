package watch

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/routeset/xds/pkg/object"
)

// Cluster is a [Source] that reads from a Kubernetes API server. Its objects
// hold only the fields that routing reads, and have no resourceVersion.
type Cluster struct {
	Config *rest.Config
	// Namespaces limits what is read. Empty means all.
	Namespaces []string
	// Secrets, if set, is the one namespace whose Secrets of type kubernetes.io/tls are read too.
	Secrets string
	// ServiceParents reads Gateway API's routes too. Without it they may be meant for another mesh, and stay off Run's queue.
	ServiceParents bool
	// Ignored, if set, gets those routes while ServiceParents is off, with only their parentRefs and our part of their status.
	Ignored *Queue

	watchLength time.Duration
}

// Run implements [Source]. It fails at the start if a CRD or a permission is
// missing, other than Gateway API's. It outlasts every other failure, and logs it.
func (c Cluster) Run(ctx context.Context, q *Queue) error {
	// client-go would log each watch that breaks. The outage logs one line instead.
	ctx = klog.NewContext(ctx, klog.Logger{})
	api, err := c.connect(0)
	if err != nil {
		return err
	}
	feeds := api.feeds(c)
	required := slices.DeleteFunc(slices.Clone(feeds), func(f feed) bool { return f.optional })
	if err := api.awaitAccess(ctx, required); err != nil || ctx.Err() != nil {
		return err
	}

	var running sync.WaitGroup
	defer running.Wait()
	// A namespace's labels must be in the first batch, so they are read before any feed can release it.
	var known sync.WaitGroup
	for _, name := range c.names() {
		known.Add(1)
		running.Go(func() { api.pollNamespace(ctx, name, newStore(q), sync.OnceFunc(known.Done)) })
	}
	known.Wait()
	p := newProgress(q, feeds)
	followers := p.followers
	if !c.ServiceParents && c.Ignored != nil {
		// They have a progress of their own, so they never hold up routing.
		followers = slices.Concat(followers, newProgress(c.Ignored, api.ignoredFeeds(c)).followers)
	}
	for _, f := range followers {
		running.Go(func() { f.run(ctx) })
	}
	api.heartbeat(ctx, p)
	return nil
}

// List reads every object once, in the order of their Refs. It needs no permission to watch.
func (c Cluster) List(ctx context.Context) ([]*object.Object, error) {
	api, err := c.connect(c.Config.Timeout)
	if err != nil {
		return nil, err
	}
	all, err := listFeeds(ctx, api.feeds(c))
	if err != nil {
		return nil, err
	}
	for _, name := range c.names() {
		ns, err := api.getNamespace(ctx, name)
		if err == nil {
			all = append(all, convertNamespace(ns))
		} else if !isHidden(err) {
			return nil, fmt.Errorf("cannot read namespace %s: %w", name, err)
		}
	}
	slices.SortFunc(all, func(a, b *object.Object) int { return a.Compare(b.Ref) })
	return all, nil
}

// ListIgnored reads once what Run would put on Ignored.
func (c Cluster) ListIgnored(ctx context.Context) ([]*object.Object, error) {
	api, err := c.connect(c.Config.Timeout)
	if err != nil {
		return nil, err
	}
	return listFeeds(ctx, api.ignoredFeeds(c))
}

func listFeeds(ctx context.Context, feeds []feed) ([]*object.Object, error) {
	lists := make([][]*object.Object, len(feeds))
	err := eachFeed(feeds, func(i int, f feed) (err error) {
		lists[i], _, err = f.objects(ctx)
		if f.optional && apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return slices.Concat(lists...), err
}

// names lists each of Namespaces once.
func (c Cluster) names() []string {
	return slices.Compact(slices.Sorted(slices.Values(c.Namespaces)))
}

// eachFeed calls try for the feeds at once, and explains their failures in one error.
func eachFeed(feeds []feed, try func(int, feed) error) error {
	failures := make([]error, len(feeds))
	var group errgroup.Group
	group.SetLimit(16)
	for i, f := range feeds {
		group.Go(func() error {
			failures[i] = try(i, f)
			return failures[i]
		})
	}
	if group.Wait() == nil {
		return nil
	}
	return explainFailures(feeds, failures)
}
