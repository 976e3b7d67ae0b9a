package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/api/v1beta1"
)

// Kind is an object's kind. Deployments and other workloads keep their own kind names.
type Kind string

// The kinds that affect routing.
const (
	RouteSet      Kind = "RouteSet"
	HTTPRoute     Kind = "HTTPRoute"
	GRPCRoute     Kind = "GRPCRoute"
	RioService    Kind = "Service.rio.cattle.io"
	Stack         Kind = "Stack"
	Service       Kind = "Service"
	EndpointSlice Kind = "EndpointSlice"
	Pod           Kind = "Pod"
	Namespace     Kind = "Namespace"
	Secret        Kind = "Secret"
)

// APIObject is a typed Kubernetes object.
type APIObject interface {
	runtime.Object
	metav1.Object
}

// Type says how the objects of a kind are written and served.
type Type struct {
	Kind Kind
	// Version and APIKind are an object's apiVersion and kind fields.
	Version schema.GroupVersion
	APIKind string
	// Resource is the name that the API server lists them under. It is empty for a kind that is read only from files.
	Resource string
	// Empty gives the Go type, and must not be changed.
	Empty APIObject
	// Route is nil unless the kind is a kind of route.
	Route *RouteFields
}

// New returns an empty object to decode into.
func (t Type) New() APIObject { return t.Empty.DeepCopyObject().(APIObject) }

// GroupVersionResource names the kind in requests to the API server.
func (t Type) GroupVersionResource() schema.GroupVersionResource {
	return t.Version.WithResource(t.Resource)
}

// IsRio reports whether the kind is one of Rio's custom resources.
func (t Type) IsRio() bool { return t.Version == v1beta1.SchemeGroupVersion }

// IsOptional reports whether a cluster may lack the kind's CRD, or get it at any time. Those are Gateway API's kinds.
func (t Type) IsOptional() bool { return t.Version == gatewayVersion }

// Validate lists why a value of the kind is invalid. Each source calls it, for Object.Problems.
func (t Type) Validate(value runtime.Object) []v1beta1.Problem {
	if v, ok := value.(interface{ Validate() []v1beta1.Problem }); ok {
		return v.Validate()
	}
	return gatewayroute.Validate(value)
}

var gatewayVersion = schema.GroupVersion(gatewayv1.GroupVersion)

// Types lists every kind that is read whole, from files or from a cluster.
var Types = []Type{
	{Namespace, corev1.SchemeGroupVersion, "Namespace", "namespaces", &corev1.Namespace{}, nil},
	{RouteSet, v1beta1.SchemeGroupVersion, "RouteSet", "routesets", &v1beta1.RouteSet{}, routeSetFields},
	{HTTPRoute, gatewayVersion, "HTTPRoute", "httproutes", &gatewayv1.HTTPRoute{}, httpRouteFields},
	{GRPCRoute, gatewayVersion, "GRPCRoute", "grpcroutes", &gatewayv1.GRPCRoute{}, grpcRouteFields},
	{RioService, v1beta1.SchemeGroupVersion, "Service", "services", &v1beta1.Service{}, nil},
	{Stack, v1beta1.SchemeGroupVersion, "Stack", "stacks", &v1beta1.Stack{}, nil},
	{"Config", v1beta1.SchemeGroupVersion, "Config", "", &v1beta1.Config{}, nil},
	{"Volume", v1beta1.SchemeGroupVersion, "Volume", "", &v1beta1.Volume{}, nil},
	{Service, corev1.SchemeGroupVersion, "Service", "services", &corev1.Service{}, nil},
	{EndpointSlice, discoveryv1.SchemeGroupVersion, "EndpointSlice", "endpointslices", &discoveryv1.EndpointSlice{}, nil},
	{Pod, corev1.SchemeGroupVersion, "Pod", "pods", &corev1.Pod{}, nil},
	{Secret, corev1.SchemeGroupVersion, "Secret", "secrets", &corev1.Secret{}, nil},
}

// Type finds the kind's entry of Types. For any other kind it returns the zero Type.
func (k Kind) Type() Type {
	for i := range Types {
		if Types[i].Kind == k {
			return Types[i]
		}
	}
	return Type{}
}

// TypeOf finds the entry of Types for an object's apiVersion and kind fields.
func TypeOf(apiVersion, kind string) (Type, bool) {
	// Gateway API's older versions have the same fields.
	if apiVersion == gatewayv1.GroupName+"/v1beta1" || apiVersion == gatewayv1.GroupName+"/v1alpha2" {
		apiVersion = gatewayVersion.String()
	}
	for _, t := range Types {
		if t.APIKind == kind && t.Version.String() == apiVersion {
			return t, true
		}
	}
	return Type{}, false
}

// Workload describes a kind of which only the pod template is read, and only from files.
type Workload struct {
	// Template is the path of the pod template. It must not be changed.
	Template []string
	// Routed says that the compiler reads the template, and Injected that `xds inject` adds the sidecar to it.
	Routed, Injected bool
}

var specTemplate = []string{"spec", "template"}

// workloads is keyed by group and kind, with v1 for the core group. Every version of a group is read alike.
var workloads = map[string]Workload{
	"apps Deployment":          {Template: specTemplate, Routed: true, Injected: true},
	"apps StatefulSet":         {Template: specTemplate, Routed: true, Injected: true},
	"apps DaemonSet":           {Template: specTemplate, Routed: true, Injected: true},
	"apps ReplicaSet":          {Template: specTemplate, Routed: true, Injected: true},
	"batch Job":                {Template: specTemplate, Routed: true, Injected: true},
	"batch CronJob":            {Template: []string{"spec", "jobTemplate", "spec", "template"}, Routed: true, Injected: true},
	"extensions Deployment":    {Template: specTemplate, Routed: true},
	"extensions DaemonSet":     {Template: specTemplate, Routed: true},
	"extensions ReplicaSet":    {Template: specTemplate, Routed: true},
	"v1 ReplicationController": {Template: specTemplate, Injected: true},
}

// WorkloadOf looks up an object's apiVersion and kind fields. For any other kind it returns the zero Workload.
func WorkloadOf(apiVersion, kind string) Workload {
	group, _, _ := strings.Cut(apiVersion, "/")
	return workloads[group+" "+kind]
}
