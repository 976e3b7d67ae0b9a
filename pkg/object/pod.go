package object

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// PodFacts is all of a Pod that routing reads. A cluster's Pods come as these, since even an empty Pod takes over 1 kB.
type PodFacts struct {
	Labels                    map[string]string
	UID, Node, ServiceAccount string
}

// FactsOf reads a Pod.
func FactsOf(p *corev1.Pod) *PodFacts {
	return &PodFacts{Labels: p.Labels, UID: string(p.UID), Node: p.Spec.NodeName, ServiceAccount: p.Spec.ServiceAccountName}
}

// GetObjectKind implements runtime.Object.
func (*PodFacts) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (p *PodFacts) DeepCopyObject() runtime.Object {
	return &PodFacts{maps.Clone(p.Labels), p.UID, p.Node, p.ServiceAccount}
}
