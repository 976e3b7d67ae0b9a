package pipeline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

func TestWhichUpdatesLoseADestination(t *testing.T) {
	route := func(name, to string) string { return testbed.RouteSetYAML("shop/"+name, "routes: [{to: ["+to+"]}]") }
	service := func(name, ports string) string { return testbed.ServiceYAML("shop/"+name, "ports: ["+ports+"]") }
	slice := func(endpoints string) string {
		return `---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, ports: [{name: http, port: 8080}], endpoints: [` + endpoints + `],
 metadata: {namespace: shop, name: a, labels: {kubernetes.io/service-name: a}}}
`
	}
	const http = "{name: http, port: 80}"
	start := service("a", http) + slice("{addresses: [192.0.2.1]}") + service("idle", http) +
		route("web", "{service: a}") + route("broken", "{service: none}") +
		route("pinned", "{service: a, revision: latest}")
	for name, c := range map[string]struct {
		edit  string
		loses bool
	}{
		"a route to a missing Service":           {route("web", "{service: b}"), true},
		"a route to a Service without endpoints": {route("web", "{service: idle}"), true},
		"a route to a missing revision":          {route("web", "{service: a, revision: v2}"), true},
		"the last endpoint goes":                 {slice(""), true},
		"a revision that a route names goes":     {slice("{addresses: [192.0.2.1], targetRef: {kind: Pod, name: gone}}"), true},
		"a port is renamed":                      {service("a", "{name: http-web, port: 80}"), true},
		"an endpoint is replaced":                {slice("{addresses: [192.0.2.2]}"), false},
		"the last endpoint is not ready":         {slice("{addresses: [192.0.2.1], conditions: {ready: false}}"), false},
		"a new port has no endpoints":            {service("a", http+", {name: http-admin, port: 81}"), false},
		"a new host is broken":                   {route("new", "{service: none}"), false},
		"a broken host stays so":                 {route("broken", "{service: other}"), false},
	} {
		t.Run(name, func(t *testing.T) {
			p := New(mesh.DefaultOptions(), false)
			apply := func(yaml string) Update {
				objects, found, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(yaml)})
				require.NoError(t, err)
				require.Empty(t, found)
				return p.Apply(object.Added(objects), time.Now())
			}
			before := apply(start).Snapshot.Model
			assert.Equal(t, c.loses, apply(c.edit).losesDestination(before))
		})
	}
}
