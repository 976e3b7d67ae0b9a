package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/mesh"
)

func (s site) awaitPorts(t *testing.T, name string, want ...int32) (service *corev1.Service) {
	t.Helper()
	testbed.Eventually(t, func() (err error) {
		service, err = s.Client.CoreV1().Services(s.namespace).Get(t.Context(), name, metav1.GetOptions{})
		if err == nil && !slices.EqualFunc(service.Spec.Ports, want, func(p corev1.ServicePort, n int32) bool { return p.Port == n }) {
			err = fmt.Errorf("its ports are %v", service.Spec.Ports)
		}
		return err
	})
	return service
}

func testAddress(t *testing.T, s site) {
	v1, v2 := s.web(t)
	server := s.serve(t, "a")
	proxy := server.Proxy(t, s.name("front"))
	s.route(t, "entry", "[{to: [{service: web, revision: v1}]}]")
	s.wait(t, "entry")
	made, err := s.Client.CoreV1().Services(s.namespace).Get(t.Context(), "entry", metav1.GetOptions{})
	require.NoError(t, err, "Programmed comes after the Service")
	assert.True(t, mesh.IsAddressOnly(made))
	assert.Empty(t, made.OwnerReferences)
	assert.Equal(t, v1.Name, proxy.Get(t, "http://"+made.Spec.ClusterIP+"/").Echo.Backend)

	// A label of someone else's is no takeover.
	s.kubectl(t, "label", "service", "entry", "team=shop")
	s.route(t, "entry", "[{matches: [{port: 8080}], to: [{service: web, revision: v2}]}]")
	changed := s.awaitPorts(t, "entry", 80, 8080)
	assert.Equal(t, made.Spec.ClusterIP, changed.Spec.ClusterIP)
	assert.Equal(t, "shop", changed.Labels["team"])
	proxy.AwaitBackend(t, "http://"+made.Spec.ClusterIP+":8080/", v2)
	assert.Equal(t, 404, proxy.Get(t, "http://entry/").Status, "it is still no Service to fall back to")

	s.kubectl(t, "delete", "service", "entry")
	s.awaitPorts(t, "entry", 80, 8080)
	s.kubectl(t, "delete", "routeset", "entry")
	s.kubectl(t, "wait", "--for=delete", "service/entry")

	// A RouteSet that went while no server ran leaves nothing behind either.
	s.route(t, "entry", "[{to: [{service: web}]}]")
	s.awaitPorts(t, "entry", 80)
	require.NoError(t, server.Terminate())
	s.kubectl(t, "delete", "routeset", "entry")
	s.serve(t, "b")
	s.kubectl(t, "wait", "--for=delete", "service/entry")
}

func testTakeover(t *testing.T, s site) {
	s.web(t)
	s.serve(t, "a")
	names := []string{"applied", "server-side", "selected", "patched", "lookalike"}
	routeAll := func(routes string) {
		var all string
		for _, name := range append(names, "control") {
			all += testbed.RouteSetYAML(s.name(name), "routes: "+routes)
		}
		s.Apply(t, all)
		for _, name := range append(names, "control") {
			s.await(t, name, "Programmed", "Programmed")
		}
	}
	s.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: lookalike, labels: {%s: "true"}}, `+
		`spec: {ports: [{port: 9000}]}}`, s.namespace, mesh.AddressLabel))
	routeAll("[{to: [{service: web}]}]")

	s.Apply(t, testbed.ServiceYAML(s.name("applied"), "ports: [{port: 9000}]"))
	require.NoError(t, s.TryApply(t, testbed.ServiceYAML(s.name("server-side"), "ports: [{name: api, port: 9000}]"), "--server-side"))
	s.kubectl(t, "set", "selector", "service", "selected", "app=web")
	s.kubectl(t, "patch", "service", "patched", "-p", `{"spec": {"sessionAffinity": "ClientIP"}}`)
	for _, name := range names[:2] {
		assert.NotContains(t, s.awaitPorts(t, name, 9000).Labels, mesh.AddressLabel, name)
	}
	versions := func() string {
		return s.kubectl(t, slices.Concat([]string{"get", "services", "-o", "jsonpath={.items[*].metadata.resourceVersion}"}, names)...)
	}
	before := versions()

	routeAll("[{matches: [{port: 8080}], to: [{service: web}]}]")
	s.awaitPorts(t, "control", 80, 8080)
	s.kubectl(t, append([]string{"delete", "routesets"}, names...)...)
	s.kubectl(t, "delete", "routeset", "control")
	s.kubectl(t, "wait", "--for=delete", "service/control")
	assert.Equal(t, before, versions())
}
