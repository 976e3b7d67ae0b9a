package gateway

import (
	"fmt"
	"strings"
	"testing"

	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/mesh"
)

func TestMain(m *testing.M) {
	testbed.Isolate()
	m.Run()
}

// mode is one way for a gateway to get its configuration.
type mode struct {
	name  string
	flags []string
	envoy testbed.Tool
}

var modes = []mode{
	{name: "delta"},
	{name: "sotw", flags: []string{"--sotw"}},
	{name: "oldest", envoy: testbed.OldestEnvoy},
	{name: "oldest-sotw", flags: []string{"--sotw"}, envoy: testbed.OldestEnvoy},
}

func inEveryMode(t *testing.T, test func(*testing.T, mode)) {
	t.Helper()
	for _, m := range modes {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			test(t, m)
		})
	}
}

func (m mode) gateway(t *testing.T, server *testbed.Server, flags ...string) *testbed.Proxy {
	t.Helper()
	flags = append(append(flags, "--gateway"), m.flags...)
	return testbed.StartProxy(t, testbed.ProxyOptions{Server: server.Addr, Flags: flags, Envoy: m.envoy})
}

// annotated adds an annotation to the first object of a testbed manifest.
func annotated(yaml, key, value string) string {
	return strings.Replace(yaml, "metadata: {", fmt.Sprintf("metadata: {annotations: {%s: %q}, ", key, value), 1)
}

func published(name, domains, spec string) string {
	return annotated(testbed.RouteSetYAML(name, spec), routeset.PublicDomainAnnotation, domains)
}

func openTo(namespaces string, b *testbed.Backend) string {
	return annotated(testbed.MeshYAML(b), mesh.AllowPublicAnnotation, namespaces)
}

func rioService(name, spec string) string {
	return strings.Replace(testbed.RouteSetYAML(name, spec), "kind: RouteSet", "kind: Service", 1)
}
