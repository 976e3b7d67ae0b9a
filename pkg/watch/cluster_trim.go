package watch

import (
	"maps"

	lru "github.com/hashicorp/golang-lru/v2"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// resource is a kind that is read from the cluster.
type resource struct {
	schema.GroupVersionResource
	selector string
	// convert keeps the fields that routing reads. A change to any other field then stops at the store.
	convert func(runtime.Object) *object.Object
}

var namespaces = resource{corev1.SchemeGroupVersion.WithResource("namespaces"), "", builtIn(object.Namespace, trimNamespace)}

var tlsSecrets = resource{
	corev1.SchemeGroupVersion.WithResource("secrets"),
	"type=" + string(corev1.SecretTypeTLS),
	builtIn(object.Secret, trimSecret),
}

func namespacedResources() []resource {
	core, custom := corev1.SchemeGroupVersion.WithResource, v1beta1.SchemeGroupVersion.WithResource
	return []resource{
		{custom("routesets"), "", rio(object.RouteSet, func() runtime.Object { return &v1beta1.RouteSet{} })},
		{custom("services"), "", rio(object.RioService, func() runtime.Object { return &v1beta1.Service{} })},
		{custom("stacks"), "", rio(object.Stack, func() runtime.Object { return &v1beta1.Stack{} })},
		{core("services"), "", builtIn(object.Service, trimService)},
		{discoveryv1.SchemeGroupVersion.WithResource("endpointslices"), "", convertSlice},
		{core("pods"), "", podConverter()},
	}
}

func builtIn[T interface {
	runtime.Object
	metav1.Object
}](kind object.Kind, trim func(T) T) func(runtime.Object) *object.Object {
	return func(item runtime.Object) *object.Object {
		value := trim(item.(T))
		return &object.Object{Ref: object.Ref{Kind: kind, Namespace: value.GetNamespace(), Name: value.GetName()}, Value: value}
	}
}

// describedMeta keeps an object's identity, labels and annotations, less kubectl's copy of the whole object.
func describedMeta(m *metav1.ObjectMeta) metav1.ObjectMeta {
	kept := metav1.ObjectMeta{Name: m.Name, Namespace: m.Namespace, UID: m.UID, Labels: m.Labels}
	kept.Annotations = maps.Clone(m.Annotations)
	delete(kept.Annotations, corev1.LastAppliedConfigAnnotation)
	if len(kept.Annotations) == 0 {
		kept.Annotations = nil
	}
	return kept
}

func trimNamespace(ns *corev1.Namespace) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: describedMeta(&ns.ObjectMeta)}
}

func trimService(s *corev1.Service) *corev1.Service {
	return &corev1.Service{ObjectMeta: describedMeta(&s.ObjectMeta), Spec: s.Spec}
}

func trimSecret(s *corev1.Secret) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: describedMeta(&s.ObjectMeta), Type: s.Type, Data: s.Data}
}

func convertSlice(item runtime.Object) *object.Object {
	s := item.(*discoveryv1.EndpointSlice)
	return &object.Object{Ref: object.Ref{Kind: object.EndpointSlice, Namespace: s.Namespace, Name: s.Name}, Value: object.SliceFactsOf(s)}
}

// podConverter gives the replicas of a workload one map of labels between them.
func podConverter() func(runtime.Object) *object.Object {
	// Lists come in name order, which keeps replicas together, so a small cache does.
	recent, _ := lru.New[string, map[string]string](1024) // It fails only for a size below 1.
	return func(item runtime.Object) *object.Object {
		p := item.(*corev1.Pod)
		facts := object.FactsOf(p)
		if shared, ok, _ := recent.PeekOrAdd(labels.Set(p.Labels).String(), p.Labels); ok {
			facts.Labels = shared
		}
		return &object.Object{Ref: object.Ref{Kind: object.Pod, Namespace: p.Namespace, Name: p.Name}, Value: facts}
	}
}
