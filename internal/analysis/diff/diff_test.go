package diff_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/analysis/diff"
	"github.com/routeset/xds/internal/term"
	"github.com/routeset/xds/internal/testing/routegen"
	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/pkg/mesh"
)

func compile(t testing.TB, yaml string) *mesh.Model {
	t.Helper()
	model, err := routegen.Compile(yaml)
	require.NoError(t, err)
	return model
}

func web(routes string) string { return testbed.RouteSetYAML("shop/web", "routes: ["+routes+"]") }

func TestVerdicts(t *testing.T) {
	const (
		a, b       = "to: [{service: a}]", "to: [{service: b}]"
		onX, onY   = "{matches: [{path: {prefix: /x}}], " + a + "}", "{matches: [{path: {prefix: /y}}], " + b + "}"
		envA, envB = "{matches: [{headers: {x-env: {exact: a}}}], " + a + "}", "{matches: [{headers: {x-env: {exact: b}}}], " + b + "}"
	)
	rule := func(fields string) string { return web("{" + a + ", " + fields + "}") }
	service := func(spec string) string { return testbed.ServiceYAML("shop/s", spec) }
	public := func(yaml string) string {
		return strings.Replace(yaml, "metadata: {", "metadata: {annotations: {rio.cattle.io/publicDomain: shop.example}, ", 1)
	}
	for name, c := range map[string]struct {
		before, after string
		options       diff.Options
		verdict       diff.Verdict
		text          string
	}{
		"disjoint rules reordered": {
			before: web(onX + "," + onY), after: web(onY + "," + onX),
			verdict: diff.Same, text: "reordered, which changes nothing",
		},
		"overlapping rules reordered": {
			before: web(onX + "," + envB), after: web(envB + "," + onX),
			verdict: diff.Changed, text: "GET http://web.shop/x [port 80]\n  x-env: b\n",
		},
		"a repeated header": {
			before: web(envA + "," + envB), after: web(envB + "," + envA),
			verdict: diff.Changed, text: "  x-env: a\n  x-env: b\n    only for",
		},
		"single headers only": {
			before: web(envA + "," + envB), after: web(envB + "," + envA),
			options: diff.Options{SingleHeaders: true}, verdict: diff.Same,
		},
		"a hidden rule removed": {
			before:  web("{matches: [{headers: {x-env: {regexp: '[ab]'}}}], " + a + "}," + envB),
			after:   web("{matches: [{headers: {x-env: {regexp: '[ab]'}}}], " + a + "}"),
			verdict: diff.Same,
		},
		"a header pattern split in two": {
			before:  web("{matches: [{headers: {x-env: {regexp: '[ab]'}}}], " + a + "}," + envB),
			after:   web(envA + ",{matches: [{headers: {x-env: {regexp: 'b'}}}], " + a + "}"),
			verdict: diff.Undecided,
		},
		"a prefix as a regexp": {
			before: web(onX), after: web("{matches: [{path: {regexp: '/x.*'}}], " + a + "}"),
			verdict: diff.Same, text: "written differently",
		},
		"a narrower regexp": {
			before: web(onX), after: web("{matches: [{path: {regexp: '/x[^9]*'}}], " + a + "}"),
			verdict: diff.Changed, text: "/x9",
		},
		"weights scaled": {
			before:  web("{to: [{service: a, weight: 1}, {service: b, weight: 3}]}"),
			after:   web("{name: split, to: [{service: b}, {service: a, weight: 25}]}"),
			verdict: diff.Same,
		},
		"a sticky split turned round": {
			before:  web("{sticky: {cookie: u}, to: [{service: a}, {service: b}]}"),
			after:   web("{sticky: {cookie: u}, to: [{service: b}, {service: a}]}"),
			verdict: diff.Changed,
		},
		"a rewrite spelt otherwise": {
			before:  rule("matches: [{path: {exact: /x}}], rewrite: {path: /z}"),
			after:   rule("matches: [{path: {exact: /x}}], rewrite: {regexp: {pattern: x, substitution: z}}"),
			verdict: diff.Same,
		},
		"a rewrite that differs further down": {
			before:  rule("matches: [{path: {prefix: /x}}], rewrite: {path: /z}"),
			after:   rule("matches: [{path: {prefix: /x}}], rewrite: {fullPath: /z}"),
			verdict: diff.Changed, text: "- path",
		},
		"equal regexp rewrites": {
			before:  rule("rewrite: {regexp: {pattern: x, substitution: z}}"),
			after:   rule("rewrite: {regexp: {pattern: '[x]', substitution: z}}"),
			verdict: diff.Undecided, text: "Cannot decide",
		},
		"out of budget": {
			before: web(envA + "," + envB), after: web(envB + "," + envA),
			options: diff.Options{Budget: -1}, verdict: diff.Undecided, text: "too many",
		},
		"timeout": {before: rule(""), after: rule("timeoutMillis: 1500"), verdict: diff.Changed, text: "+ timeout           1.5s"},
		"retry of a POST": {
			before: rule("retry: {attempts: 2}"), after: rule("retry: {conditions: ['502', '503', '504', reset]}"),
			verdict: diff.Changed, text: "POST",
		},
		"websocket": {before: rule(""), after: rule("websocket: false"), verdict: diff.Changed, text: "upgrade: websocket"},
		"a preflight": {
			before:  rule("cors: {allowOrigins: [{exact: '*'}]}"),
			after:   rule("cors: {allowOrigins: [{exact: '*'}], maxAgeSeconds: 5}"),
			verdict: diff.Changed, text: "OPTIONS",
		},
		"a gRPC abort": {
			before:  rule("fault: {percentage: 5, abort: {httpStatus: 503}}"),
			after:   rule("fault: {percentage: 5, abort: {grpcStatus: UNAVAILABLE}}"),
			verdict: diff.Changed, text: "application/grpc",
		},
		"a header edit":   {before: rule("addHeaders: [x=1]"), after: rule("addHeaders: [x=2]"), verdict: diff.Changed, text: `add "x=2"`},
		"edits reordered": {before: rule("addHeaders: [x=1, y=2]"), after: rule("requestHeaders: {add: [y=2, x=1]}"), verdict: diff.Same},
		"a mirror":        {before: rule(""), after: rule("mirror: {service: b}"), verdict: diff.Changed, text: "+ mirror"},
		"a caller": {
			before:  rule("matches: [{from: {service: front}}]"),
			after:   rule("matches: [{from: {service: front, revision: v2}}]"),
			verdict: diff.Changed, text: "from shop/front:latest",
		},
		"a port": {
			before: rule(""), after: web("{matches: [{port: 81}], " + a + "}, {" + a + "}"),
			verdict: diff.Changed, text: "http://web.shop:81/ [port 81]",
		},
		"a Host": {
			before: rule(""), after: web("{matches: [{headers: {host: {exact: web}}}], " + b + "}, {" + a + "}"),
			verdict: diff.Changed, text: "http://web/ from shop/",
		},
		"a foreign Host": {
			before: rule(""), after: web("{matches: [{headers: {host: {exact: other}}}], " + b + "}, {" + a + "}"),
			verdict: diff.Same,
		},
		"a policy": {
			before: rule(""), after: rule("") + testbed.RouteSetYAML("shop/a", "policy: {loadBalancer: random}"),
			verdict: diff.Changed, text: "changes for 2 hosts",
		},
		"a host added":   {after: rule(""), verdict: diff.Changed, text: "shop/web: added"},
		"a host removed": {before: rule(""), verdict: diff.Changed, text: "shop/web: removed"},
		"capture": {
			before: service("ports: [{port: 80}]"), after: service("ports: [{name: http, port: 80}]"),
			verdict: diff.Changed, text: "- captured traffic",
		},
		"a new cluster IP": {
			before:  service("clusterIP: 10.96.0.1\nports: [{port: 80}]"),
			after:   service("clusterIP: 10.96.0.2\nports: [{port: 80}]"),
			verdict: diff.Changed, text: "address 10.96.0.2",
		},
		"no cluster IP": {
			before: service("clusterIP: 10.96.0.1\nports: [{port: 80}]"), after: service("ports: [{port: 80}]"),
			verdict: diff.Same,
		},
		"published": {
			before: rule(""), after: public(rule("")),
			verdict: diff.Changed, text: "[http://shop.example, https://shop.example]",
		},
		"HTTPS only": {
			before: public(rule("")), after: public(web("{matches: [{scheme: {exact: https}}], " + b + "}, {" + a + "}")),
			verdict: diff.Changed, text: "[https://shop.example]",
		},
		"endpoints": {
			before: rule(""), verdict: diff.Same, text: "No change in behaviour.\n",
			after: rule("") + "---\n{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice," +
				" metadata: {namespace: shop, name: a, labels: {kubernetes.io/service-name: a}}," +
				" addressType: IPv4, ports: [{name: http, port: 1}], endpoints: [{addresses: [127.0.0.1], conditions: {ready: false}}]}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			report := diff.Compare(compile(t, routegen.Services+c.before), compile(t, routegen.Services+c.after), c.options)
			text := report.Text(term.Style{})
			assert.Equal(t, c.verdict, report.Verdict, text)
			assert.Contains(t, text, c.text)
			assert.Equal(t, c.verdict == diff.Same, strings.Contains(text, "No change"), text)
		})
	}
}

func BenchmarkReversedRules(b *testing.B) {
	for _, match := range []string{"path: {segmentPrefix: /p%d}", "path: {regexp: '/p%d/[0-9]+'}", "headers: {x-tenant: {exact: t%d}}"} {
		b.Run(match, func(b *testing.B) {
			var forward, backward string
			for i := range 500 {
				rule := fmt.Sprintf("{matches: [{"+match+"}], to: [{service: a}], timeoutMillis: %d},", i, i+1)
				forward, backward = forward+rule, rule+backward
			}
			before, after := compile(b, routegen.Services+web(forward)), compile(b, routegen.Services+web(backward))
			for b.Loop() {
				require.Equal(b, diff.Same, diff.Compare(before, after, diff.Options{SingleHeaders: true}).Verdict)
			}
		})
	}
}
