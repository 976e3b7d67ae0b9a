package auth

import (
	"context"
	"log/slog"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

// WatchZones learns each Node's zone until ctx ends.
// A watch, unlike a look-up, leaves every replica with the answer when the API server goes down.
func (p *Pods) WatchZones(ctx context.Context, client metadata.Interface) {
	// The main watch reports an outage.
	ctx = klog.NewContext(ctx, klog.Logger{})
	nodes := client.Resource(corev1.SchemeGroupVersion.WithResource("nodes"))
	if _, err := nodes.List(ctx, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
		slog.Warn("the zones of Nodes are unknown, so topology hints need the zone label on Pods; grant list and watch on nodes", "cause", err)
		return
	}
	set := func(item any) {
		node := item.(*metav1.PartialObjectMetadata)
		p.setZone(node.Name, node.Labels[corev1.LabelTopologyZone])
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &metav1.PartialObjectMetadata{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return nodes.List(ctx, o) },
			WatchFuncWithContext: nodes.Watch,
		},
		Transform: func(item any) (any, error) {
			if node, ok := item.(*metav1.PartialObjectMetadata); ok {
				zone := map[string]string{corev1.LabelTopologyZone: node.Labels[corev1.LabelTopologyZone]}
				node.ObjectMeta = metav1.ObjectMeta{Name: node.Name, ResourceVersion: node.ResourceVersion, Labels: zone}
			}
			return item, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    set,
			UpdateFunc: func(_, item any) { set(item) },
			DeleteFunc: func(item any) {
				if name, err := cache.DeletionHandlingMetaNamespaceKeyFunc(item); err == nil {
					p.setZone(name, "")
				}
			},
		},
	})
	informer.RunWithContext(ctx)
}
