package object

import (
	"maps"
	"net/netip"
	"slices"
	"unique"

	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// SliceFacts is all of an EndpointSlice that routing reads. A cluster's come as these, which take less memory.
type SliceFacts struct {
	Labels      map[string]string
	AddressType discoveryv1.AddressType
	Ports       []discoveryv1.EndpointPort
	Endpoints   []EndpointFacts
}

// EndpointFacts is one endpoint of a slice, with the defaults of its conditions filled in.
type EndpointFacts struct {
	// Address is the first, and is not valid if that is missing or not an IP address.
	Address netip.Addr
	// PodName is empty unless HasPod. PodNamespace is also empty for the slice's own.
	PodNamespace, PodName       string
	Node                        string
	Hints                       *discoveryv1.EndpointHints
	HasPod                      bool
	Ready, Serving, Terminating bool
}

// SliceFactsOf reads an EndpointSlice.
func SliceFactsOf(s *discoveryv1.EndpointSlice) *SliceFacts {
	facts := &SliceFacts{Labels: s.Labels, AddressType: s.AddressType, Ports: s.Ports, Endpoints: make([]EndpointFacts, len(s.Endpoints))}
	for i, e := range s.Endpoints {
		to, state := &facts.Endpoints[i], e.Conditions
		to.Hints = e.Hints
		to.Ready = ptr.Deref(state.Ready, true)
		to.Serving = ptr.Deref(state.Serving, true)
		to.Terminating = ptr.Deref(state.Terminating, false)
		to.Node = unique.Make(ptr.Deref(e.NodeName, "")).Value()
		if len(e.Addresses) > 0 {
			if address, err := netip.ParseAddr(e.Addresses[0]); err == nil && address.Zone() == "" {
				to.Address = address.Unmap()
			}
		}
		if ref := e.TargetRef; ref != nil && ref.Kind == string(Pod) {
			to.HasPod, to.PodName = true, ref.Name
			if ref.Namespace != s.Namespace {
				to.PodNamespace = ref.Namespace
			}
		}
	}
	return facts
}

// GetObjectKind implements runtime.Object.
func (*SliceFacts) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (s *SliceFacts) DeepCopyObject() runtime.Object {
	out := &SliceFacts{
		Labels:      maps.Clone(s.Labels),
		AddressType: s.AddressType,
		Ports:       slices.Clone(s.Ports),
		Endpoints:   slices.Clone(s.Endpoints),
	}
	for i := range s.Ports {
		s.Ports[i].DeepCopyInto(&out.Ports[i])
	}
	for i := range s.Endpoints {
		out.Endpoints[i].Hints = s.Endpoints[i].Hints.DeepCopy()
	}
	return out
}
