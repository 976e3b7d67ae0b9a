package status

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/api/v1beta1"
)

const (
	// manager is the name under which the API server records the fields that xds writes.
	manager        = "xds"
	requestTimeout = 5 * time.Second
)

// client knows only the kinds that are written. client-go's typed clients, and its
// leader election with them, would register every built-in kind whenever the program starts.
type client struct{ leases, services, events, routeSets, stacks resource }

// resource is one kind at the API server.
type resource struct {
	rest *rest.RESTClient
	name string
}

func connect(config *rest.Config) (*client, error) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(coordinationv1.SchemeGroupVersion, &coordinationv1.Lease{}, &coordinationv1.LeaseList{})
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Service{}, &corev1.ServiceList{}, &corev1.Event{})
	base := rest.CopyConfig(config)
	base.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	base.QPS, base.RateLimiter, base.WarningHandlerWithContext = -1, nil, rest.NoWarnings{}
	httpClient, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster's credentials: %w", err)
	}
	group := func(path string, version schema.GroupVersion, contentType string) *rest.RESTClient {
		metav1.AddToGroupVersion(scheme, version)
		c := *base
		c.APIPath, c.GroupVersion, c.ContentType, c.AcceptContentTypes = path, &version, contentType, ""
		made, failure := rest.RESTClientForConfigAndClient(&c, httpClient)
		err = errors.Join(err, failure)
		return made
	}
	core := group("/api", corev1.SchemeGroupVersion, runtime.ContentTypeProtobuf)
	rio := group("/apis", v1beta1.SchemeGroupVersion, runtime.ContentTypeJSON)
	leases := group("/apis", coordinationv1.SchemeGroupVersion, runtime.ContentTypeProtobuf)
	return &client{
		leases: resource{leases, "leases"}, services: resource{core, "services"}, events: resource{core, "events"},
		routeSets: resource{rio, "routesets"}, stacks: resource{rio, "stacks"},
	}, err
}

type apiObject interface {
	runtime.Object
	metav1.Object
}

func (r resource) at(request *rest.Request, namespace string) *rest.Request {
	return request.NamespaceIfScoped(namespace, namespace != "").Resource(r.name)
}

func (r resource) query(namespace string, options metav1.ListOptions) *rest.Request {
	return r.at(r.rest.Get(), namespace).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// named lists the object of one name, which takes no more permission than watching does.
func (r resource) named(ctx context.Context, namespace, name string) rest.Result {
	return r.query(namespace, metav1.ListOptions{FieldSelector: "metadata.name=" + name}).Timeout(requestTimeout).Do(ctx)
}

// save creates an object or, if it has a resourceVersion, replaces that version. It fills in what the server stored.
func (r resource) save(ctx context.Context, o apiObject) error {
	request := r.rest.Post()
	if o.GetResourceVersion() != "" {
		request = r.rest.Put().Name(o.GetName())
	}
	return r.at(request, o.GetNamespace()).Param("fieldManager", manager).Body(o).Timeout(requestTimeout).Do(ctx).Into(o)
}

// remove deletes an object unless it has changed since it was read.
func (r resource) remove(ctx context.Context, o metav1.Object) error {
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}}
	return r.at(r.rest.Delete(), o.GetNamespace()).Name(o.GetName()).Body(options).Timeout(requestTimeout).Do(ctx).Error()
}

// lostRace reports a failure that the next look at the object will explain.
func lostRace(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// trouble logs each kind of failure once in a while. It is safe for concurrent use.
type trouble struct {
	log    *slog.Logger
	mu     sync.Mutex
	logged map[string]time.Time
}

// task is something that can fail, with the permission that it takes.
type task struct{ what, needs string }

var (
	keepLeases = task{
		"keep this replica's Lease, so no status is written",
		"get, list, watch, create, update and delete on leases.coordination.k8s.io in the --lease-namespace",
	}
	writeStatus  = task{"write status", "patch on routesets/status and stacks/status"}
	writeEvents  = task{"record Events", "create on events"}
	writeAddress = task{"keep the Service that gives a RouteSet its DNS name", "create, update and delete on services"}
)

func (t *trouble) note(ctx context.Context, job task, err error) {
	if err == nil || ctx.Err() != nil || lostRace(err) {
		return
	}
	message := "cannot " + job.what + "; trying again"
	if apierrors.IsForbidden(err) {
		message = "cannot " + job.what + "; grant " + job.needs + ", or pass --read-only"
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.logged[message]) > 5*time.Minute {
		t.logged[message] = time.Now()
		t.log.WarnContext(ctx, message, "error", err)
	}
}
