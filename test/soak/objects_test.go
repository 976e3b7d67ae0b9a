package soak

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/routeset/xds/internal/testing/testbed"
)

const podPort = 8080

var revisions = []string{"v1", "v2"}

type pod struct {
	*testbed.Backend
	name, revision string
	terminating    bool
	// removedAt is the edit that took it out of its Service.
	removedAt int64
}

// service is a Service with its EndpointSlice. Each revision always has a ready pod.
type service struct {
	name string
	// port is the one to call. Ports also holds those that are still being left.
	port  int32
	ports []int32
	pods  []*pod
	// hasPolicy says that a RouteSet of its name exists.
	hasPolicy bool
}

func (m *mesh) newName(prefix string) string {
	m.names++
	return fmt.Sprint(prefix, "-", m.names)
}

func (m *mesh) createService(prefix string) *service {
	s := &service{name: m.newName(prefix), port: 80, ports: []int32{80}}
	for _, revision := range revisions {
		m.createPod(s, revision)
	}
	m.writePorts(s)
	m.writeSlice(s)
	return s
}

func (m *mesh) deleteService(s *service) {
	ctx, now := m.t.Context(), metav1.DeleteOptions{}
	require.NoError(m.t, m.kube.Client.CoreV1().Services(namespace).Delete(ctx, s.name, now))
	require.NoError(m.t, m.kube.Client.DiscoveryV1().EndpointSlices(namespace).Delete(ctx, s.name, now))
	if s.hasPolicy {
		require.NoError(m.t, m.rio.RioV1beta1().RouteSets(namespace).Delete(ctx, s.name, now))
	}
	for _, p := range s.pods {
		m.deletePod(p)
	}
}

func (m *mesh) createPod(s *service, revision string) {
	name, ip := m.newName(s.name), testbed.BackendIP(m.t)
	listener, err := net.Listen("tcp", netip.AddrPortFrom(ip, podPort).String())
	require.NoError(m.t, err)
	s.pods = append(s.pods, &pod{Backend: testbed.ServeBackend(m.t, name, listener), name: name, revision: revision})
	m.kube.CreatePod(m.t, testbed.NewPod(namespace, name, map[string]string{"app": s.name, "version": revision}), ip)
}

func (m *mesh) deletePod(p *pod) {
	require.NoError(m.t, m.kube.Client.CoreV1().Pods(namespace).Delete(m.t.Context(), p.name, metav1.DeleteOptions{}))
	p.removedAt = m.edits
	m.removed = append(m.removed, p)
}

func portName(port int32) string { return fmt.Sprint("http-", port) }

func (m *mesh) writePorts(s *service) {
	object := corev1.Service{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}}
	object.Spec.Selector = map[string]string{"app": s.name}
	for _, port := range s.ports {
		object.Spec.Ports = append(object.Spec.Ports,
			corev1.ServicePort{Name: portName(port), Port: port, TargetPort: intstr.FromInt(podPort)})
	}
	object.Name = s.name
	_, err := m.kube.Client.CoreV1().Services(namespace).Patch(m.t.Context(), s.name, types.ApplyPatchType, encode(m, object), applyOptions)
	require.NoError(m.t, err)
}

func (m *mesh) writeSlice(s *service) {
	slice := discoveryv1.EndpointSlice{
		TypeMeta:    metav1.TypeMeta{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"},
		ObjectMeta:  metav1.ObjectMeta{Name: s.name, Labels: map[string]string{discoveryv1.LabelServiceName: s.name}},
		AddressType: discoveryv1.AddressTypeIPv4,
	}
	for _, port := range slices.Sorted(slices.Values(s.ports)) {
		slice.Ports = append(slice.Ports, discoveryv1.EndpointPort{Name: new(portName(port)), Port: new(int32(podPort))})
	}
	for _, p := range s.pods {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{p.Addr.Addr().String()},
			Conditions: discoveryv1.EndpointConditions{Ready: new(!p.terminating), Serving: new(true), Terminating: new(p.terminating)},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: p.name},
		})
	}
	_, err := m.kube.Client.DiscoveryV1().EndpointSlices(namespace).
		Patch(m.t.Context(), s.name, types.ApplyPatchType, encode(m, slice), applyOptions)
	require.NoError(m.t, err)
}

// writeRouteSet takes the spec as YAML.
func (m *mesh) writeRouteSet(name, spec string) {
	yaml := testbed.RouteSetYAML(namespace+"/"+name, spec)
	_, err := m.rio.RioV1beta1().RouteSets(namespace).Patch(m.t.Context(), name, types.ApplyPatchType, []byte(yaml), applyOptions)
	require.NoError(m.t, err)
}

var applyOptions = metav1.PatchOptions{FieldManager: "soak", Force: new(true)}

func encode[T any](m *mesh, object T) []byte {
	text, err := json.Marshal(object)
	require.NoError(m.t, err)
	return text
}
