package watch

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/connrotation"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// retries waits at most two seconds with its jitter, where client-go's default reaches a minute.
var retries = wait.Backoff{Duration: 125 * time.Millisecond, Factor: 2, Jitter: 1, Cap: time.Second, Steps: math.MaxInt32}

const (
	// requestTimeout bounds the small requests, so that a server that never answers is reported.
	requestTimeout = 15 * time.Second
	pageSize       = 500
	pageTimeout    = time.Minute
)

// apiServer is a connection that knows only the kinds that are read. client-go's
// own clientset would register every built-in kind whenever the program starts.
type apiServer struct {
	clients map[schema.GroupVersion]*rest.RESTClient
	outage  *outage
	// dialer can close the connections, which is the only way to leave one that has gone silent.
	dialer      *connrotation.Dialer
	watchLength time.Duration
}

// clusterTypes lists the kinds that are read from a cluster.
func clusterTypes() []object.Type {
	return slices.DeleteFunc(slices.Clone(object.Types), func(t object.Type) bool { return t.Resource == "" })
}

// newScheme registers clusterTypes, and returns the API versions that they are in.
func newScheme() (*runtime.Scheme, []schema.GroupVersion) {
	scheme := runtime.NewScheme()
	var versions []schema.GroupVersion
	for _, t := range clusterTypes() {
		var item, list runtime.Object = t.Empty, t.EmptyList
		if t.IsRio() {
			item, list = &stored{}, &storedList{}
		}
		scheme.AddKnownTypeWithName(t.Version.WithKind(t.APIKind), item)
		scheme.AddKnownTypeWithName(t.Version.WithKind(t.APIKind+"List"), list)
		if !slices.Contains(versions, t.Version) {
			versions = append(versions, t.Version)
			metav1.AddToGroupVersion(scheme, t.Version)
		}
	}
	return scheme, versions
}

func (c Cluster) connect(timeout time.Duration) (*apiServer, error) {
	scheme, versions := newScheme()

	base := rest.CopyConfig(c.Config)
	// A rate limit would only delay the first lists.
	base.Timeout, base.QPS, base.RateLimiter = timeout, -1, nil
	base.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	if base.UserAgent == "" {
		base.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	dialer := connrotation.NewDialer((&net.Dialer{Timeout: silenceLimit}).DialContext)
	base.Dial = dialer.DialContext
	httpClient, err := rest.HTTPClientFor(base)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster's credentials: %w", err)
	}
	api := &apiServer{
		clients: map[schema.GroupVersion]*rest.RESTClient{}, outage: &outage{failing: map[string]bool{}},
		dialer: dialer, watchLength: cmp.Or(c.watchLength, defaultWatchLength),
	}
	for _, version := range versions {
		config := *base
		config.GroupVersion, config.APIPath = &version, "/apis"
		config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, ""
		switch version {
		case corev1.SchemeGroupVersion:
			config.APIPath = "/api"
		case v1beta1.SchemeGroupVersion:
			config.ContentType = runtime.ContentTypeJSON
		}
		api.clients[version], err = rest.RESTClientForConfigAndClient(&config, httpClient)
		if err != nil {
			return nil, fmt.Errorf("cannot use the cluster's address: %w", err)
		}
	}
	return api, nil
}

// feed is one resource in one namespace, or in all.
type feed struct {
	schema.GroupVersionResource
	namespace string
	selector  string
	convert   func(runtime.Object) *object.Object
	api       *apiServer
}

func (api *apiServer) feeds(c Cluster) []feed {
	var feeds []feed
	for _, t := range clusterTypes() {
		f := feed{GroupVersionResource: t.Version.WithResource(t.Resource), convert: converter(t), api: api}
		if t.Kind == object.Secret {
			f.selector = "type=" + string(corev1.SecretTypeTLS)
		}
		for _, namespace := range c.scopes(t.Kind) {
			f.namespace = namespace
			feeds = append(feeds, f)
		}
	}
	return feeds
}

// scopes lists the namespaces in which a kind is listed and watched.
func (c Cluster) scopes(kind object.Kind) []string {
	switch {
	case kind == object.Secret && c.Secrets == "":
		return nil
	case kind == object.Secret:
		return []string{c.Secrets}
	case len(c.Namespaces) == 0:
		return []string{metav1.NamespaceAll}
	case kind == object.Namespace:
		// Listing them needs a cluster-wide permission, so the named ones are polled.
		return nil
	}
	return c.names()
}

func (f feed) String() string {
	if f.namespace == "" {
		return f.GroupResource().String()
	}
	return f.GroupResource().String() + " in " + f.namespace
}

func (f feed) request(options metav1.ListOptions) *rest.Request {
	options.FieldSelector = f.selector
	return f.api.clients[f.GroupVersion()].Get().NamespaceIfScoped(f.namespace, f.namespace != "").Resource(f.Resource).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (f feed) watch(ctx context.Context, options metav1.ListOptions) (kubewatch.Interface, error) {
	options.Watch = true
	return f.request(options).MaxRetries(0).Watch(ctx)
}

// head returns the present resourceVersion. It is a consistent read, so it fails if the API server has lost etcd.
func (f feed) head(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := f.request(metav1.ListOptions{Limit: 1}).MaxRetries(0).Do(ctx).Get()
	if err != nil {
		return "", err
	}
	return list.(metav1.ListInterface).GetResourceVersion(), nil
}

// objects lists the feed a page at a time, so that whole Pods never pile up.
func (f feed) objects(ctx context.Context) (all []*object.Object, revision uint64, err error) {
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := f.request(options).Timeout(pageTimeout).Do(ctx).Get()
		if err != nil {
			return nil, 0, err
		}
		err = meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
			all = append(all, f.convert(item))
			return nil
		})
		list := page.(metav1.ListInterface)
		if err != nil || list.GetContinue() == "" {
			return all, revisionOf(list.GetResourceVersion()), err
		}
		options.Continue = list.GetContinue()
	}
}

// revisionOf gives 0 for a resourceVersion that is no number.
func revisionOf(resourceVersion string) uint64 {
	revision, err := strconv.ParseUint(resourceVersion, 10, 64)
	if err != nil {
		return 0
	}
	return revision
}
