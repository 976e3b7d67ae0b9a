// Package kube builds the clients of the Kubernetes API server, and sorts the failures of writes to it.
package kube

import (
	"cmp"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/kubernetes/scheme"
	registrationv1client "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	authenticationv1client "k8s.io/client-go/kubernetes/typed/authentication/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	networkingv1client "k8s.io/client-go/kubernetes/typed/networking/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Clients share one connection, and use protobuf for built-in kinds.
// They have no rate limit: it would only delay the first lists, and the writer of status keeps its own pace.
type Clients struct {
	Core           corev1client.CoreV1Interface
	Authentication authenticationv1client.AuthenticationV1Interface
	Coordination   coordinationv1client.CoordinationV1Interface
	Networking     networkingv1client.NetworkingV1Interface
	Registration   registrationv1client.AdmissionregistrationV1Interface
	// Metadata serves any kind, and decodes only metadata. Use it for custom resources:
	// a typed client fails on a stored spec that does not decode, even in the answer to a patch of the status.
	Metadata metadata.Interface

	gatewayAPI *rest.RESTClient
	config     *rest.Config
	http       *http.Client
}

// NewClients sends no request.
func NewClients(config *rest.Config) (*Clients, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	config.WarningHandlerWithContext = rest.NoWarnings{}
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the cluster's credentials: %w", err)
	}
	c := &Clients{config: config, http: httpClient}
	var errs [7]error
	c.Core, errs[0] = corev1client.NewForConfigAndClient(config, httpClient)
	c.Authentication, errs[1] = authenticationv1client.NewForConfigAndClient(config, httpClient)
	c.Coordination, errs[2] = coordinationv1client.NewForConfigAndClient(config, httpClient)
	c.Networking, errs[3] = networkingv1client.NewForConfigAndClient(config, httpClient)
	c.Registration, errs[4] = registrationv1client.NewForConfigAndClient(config, httpClient)
	c.Metadata, errs[5] = metadata.NewForConfigAndClient(config, httpClient)
	c.gatewayAPI, errs[6] = c.REST(schema.GroupVersion(gatewayv1.GroupVersion), scheme.Scheme)
	// They all fail alike, so the first error says everything.
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, fmt.Errorf("cannot use the cluster's address: %w", err)
	}
	return c, nil
}

// REST returns a client for any API version. Unlike a typed client, it lets a request turn its retries off.
// Custom resources decode to the types in custom, and built-in kinds to client-go's.
func (c *Clients) REST(version schema.GroupVersion, custom *runtime.Scheme) (*rest.RESTClient, error) {
	config := *c.config
	config.GroupVersion = &version
	config.APIPath = "/apis"
	if version.Group == "" {
		config.APIPath = "/api"
	}
	config.AcceptContentTypes = ""
	if scheme.Scheme.IsVersionRegistered(version) {
		config.ContentType = runtime.ContentTypeProtobuf
		config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	} else {
		config.ContentType = runtime.ContentTypeJSON
		config.NegotiatedSerializer = serializer.NewCodecFactory(custom).WithoutConversion()
	}
	return rest.RESTClientForConfigAndClient(&config, c.http)
}
