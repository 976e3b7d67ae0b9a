package cluster

import (
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/testing/testbed"
)

func answerers(t *testing.T, proxy *testbed.Proxy, url string) map[string]bool {
	t.Helper()
	seen := map[string]bool{}
	for range 40 {
		seen[proxy.Get(t, url).Echo.Backend] = true
	}
	return seen
}

func testRollingUpdate(t *testing.T, s site) {
	s.Apply(t, testbed.ServiceYAML(s.name("web"), "{selector: {app: web}, ports: [{name: http, port: 80}]}"))
	type instance struct {
		*testbed.Backend
		slice *discoveryv1.EndpointSlice
	}
	start := func(version string, i int) instance {
		b := testbed.StartBackend(t, s.name("web:"+version+"#"+strconv.Itoa(i)))
		labels := map[string]string{"app": "web", "version": version}
		pod := s.CreatePod(t, testbed.NewPod(s.namespace, fmt.Sprint("web-", version, "-", i), labels), b.Addr.Addr())
		return instance{b, s.CreateSlice(t, s.name("web"), "http", b.Addr.Port(), pod)}
	}
	old := []instance{start("v1", 0), start("v1", 1), start("v1", 2)}
	proxy := s.serve(t, "a").Proxy(t, s.name("front"))
	load, slices := startLoad(t, proxy), s.Client.DiscoveryV1().EndpointSlices(s.namespace)
	want := map[string]bool{}
	for i, going := range old {
		coming := start("v2", i)
		proxy.AwaitBackend(t, "http://web/", coming.Backend)
		want[coming.Name] = true

		going.slice.Endpoints[0].Conditions = discoveryv1.EndpointConditions{Ready: new(false), Serving: new(true), Terminating: new(true)}
		_, err := slices.Update(t.Context(), going.slice, metav1.UpdateOptions{})
		require.NoError(t, err)
		// A pod outlives its readiness by its grace period.
		testbed.Eventually(t, func() error {
			calls := going.Calls()
			load.AwaitMore(t, 60)
			if going.Calls() > calls {
				return fmt.Errorf("%s still gets requests", going.Name)
			}
			return nil
		})
		going.Stop()
		s.kubectl(t, "delete", "pod", going.slice.Endpoints[0].TargetRef.Name)
		require.NoError(t, slices.Delete(t.Context(), going.slice.Name, metav1.DeleteOptions{}))
	}
	assert.Equal(t, want, answerers(t, proxy, "http://web/"))
	load.Stop()
}

func testDualStack(t *testing.T, s site) {
	const ip6 = "fd00:244::1"
	testbed.Exec(t, exec.Command(testbed.IP.Path(t), "address", "replace", ip6+"/128", "dev", "lo", "nodad"))
	listener, err := net.Listen("tcp", "["+ip6+"]:0")
	require.NoError(t, err)
	four, six := testbed.StartBackend(t, s.name("web#4")), testbed.ServeBackend(t, s.name("web#6"), listener)
	pod := s.CreatePod(t, testbed.NewPod(s.namespace, "web", nil), four.Addr.Addr())
	for service, families := range map[string]string{"four": "IPv4, IPv6", "six": "IPv6, IPv4"} {
		spec := "{ipFamilyPolicy: RequireDualStack, ipFamilies: [" + families + "], ports: [{name: http, port: 80}]}"
		s.Apply(t, testbed.ServiceYAML(s.name(service), spec))
		slice := s.CreateSlice(t, s.name(service), "http", four.Addr.Port(), pod)
		slice.ObjectMeta = metav1.ObjectMeta{Name: service + "-6", Labels: slice.Labels}
		slice.AddressType = discoveryv1.AddressTypeIPv6
		slice.Endpoints[0].Addresses = []string{ip6}
		slice.Ports[0].Port = new(int32(six.Addr.Port()))
		_, err := s.Client.DiscoveryV1().EndpointSlices(s.namespace).Create(t.Context(), slice, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	proxy := s.serve(t, "a").Proxy(t, s.name("front"))
	for service, want := range map[string]*testbed.Backend{"four": four, "six": six} {
		addresses := s.awaitPorts(t, service, 80).Spec.ClusterIPs
		require.Len(t, addresses, 2)
		for _, host := range append(addresses, service) {
			got := answerers(t, proxy, "http://"+net.JoinHostPort(host, "80")+"/")
			assert.Equal(t, map[string]bool{want.Name: true}, got, "%s as %s", service, host)
		}
	}
}

func testHeadlessAndNamedPorts(t *testing.T, s site) {
	// The name web stands for another number in each pod.
	one, two := testbed.StartBackend(t, s.name("web#1")), testbed.StartBackend(t, s.name("web#2"))
	admin := testbed.StartBackend(t, s.name("web#3"))
	spec := "{clusterIP: None, ports: [{name: http, port: 80, targetPort: web}, {name: http-admin, port: 9000, targetPort: admin}]}"
	s.Apply(t, testbed.ServiceYAML(s.name("web"), spec)+
		one.SliceYAML("http")+two.SliceYAML("http")+admin.SliceYAML("http-admin"))
	s.route(t, "console", "[{to: [{service: web, port: 9000}]}]")
	proxy := s.serve(t, "a").Proxy(t, s.name("front"))
	assert.Equal(t, map[string]bool{one.Name: true, two.Name: true}, answerers(t, proxy, "http://web/"))
	assert.Equal(t, map[string]bool{admin.Name: true}, answerers(t, proxy, "http://web:9000/"))
	assert.Equal(t, map[string]bool{admin.Name: true}, answerers(t, proxy, "http://console/"))
}

func testExternalName(t *testing.T, s site) {
	_, v2 := s.web(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	outside := testbed.ServeBackend(t, "outside/api", listener)
	apiSpec := fmt.Sprintf("{type: ExternalName, externalName: localhost, ports: [{name: http, port: %d}]}", outside.Addr.Port())
	s.Apply(t, testbed.ServiceYAML(s.name("www"), "{type: ExternalName, externalName: web."+s.namespace+".svc.cluster.local}")+
		testbed.ServiceYAML(s.name("api"), apiSpec))
	s.route(t, "web", "[{to: [{revision: v2}]}]")
	s.route(t, "entry", "[{matches: [{path: {prefix: /api}}], to: [{service: api}]}, {to: [{service: www, revision: v2}]}]")

	proxy := s.serve(t, "a").Proxy(t, s.name("front"))
	assert.Equal(t, map[string]bool{v2.Name: true}, answerers(t, proxy, "http://www/"))
	assert.Equal(t, map[string]bool{v2.Name: true}, answerers(t, proxy, "http://entry/"))
	assert.Equal(t, http.StatusInternalServerError, proxy.Get(t, "http://entry/api").Status)
	s.await(t, "entry", "ResolvedRefs", "ExternalName", "--external-names")
	assert.Zero(t, outside.Calls())

	s.serve(t, "b", "--read-only", "--external-names").Proxy(t, s.name("front")).AwaitBackend(t, "http://entry/api", outside)
}
