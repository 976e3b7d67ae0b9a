package manifest

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routeset/xds/api/v1beta1"
)

const shopStack = `questions:
- {variable: SHARE, default: 5}
services:
  cart:
    image: cart:1
    memory: 64m
    expose: [192.0.2.1:80:8080/http, "9090,metrics"]
    sidekicks: {proxy: {ports: 443:8443}}
    revisions:
      next: {image: cart:2, expose: 81/grpc, weight: ${SHARE}}
routes:
  front:
  {{- range splitList "," .Values.TEAMS }}
  - match: /{{ . }}/*
    redirect: {{ . }}.${NAMESPACE}/
  {{- end }}
  - match: {method: GET, headers: {a: regex(x+), b: 1, c: "*"}, from: ops/probe:v1}
    to: ["cart:next,weight=10%", "other/cart,port=81"]
    add_headers: {x-a: b=c}
    timeout: 1.5s
    retry: {timeout: 200, conditions: 503}
    fault: {percent: 5, delay: 1s}
    response_headers: {remove: server}
`

func TestStackFile(t *testing.T) {
	dir := writeFiles(t, map[string]string{"shop-stack.yml": shopStack, "prometheus-stack.yaml": "grafana: {}", "plain-stack.yaml": head})
	objects, found, err := Load([]string{dir}, Options{Answers: map[string]string{"TEAMS": "a,b"}})
	require.NoError(t, err)
	require.Empty(t, found)
	require.Equal(t, []string{"RouteSet default/web", "Service.rio.cattle.io shop/cart", "RouteSet shop/front"}, refs(objects))
	assert.Empty(t, objects[1].Problems)
	assert.Empty(t, objects[2].Problems)

	var service v1beta1.ServiceSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
expose: [{ip: 192.0.2.1, port: 80, targetPort: 8080, protocol: http}, {port: 9090, targetPort: 9090, protocol: tcp, name: metrics}]
sidekicks: {proxy: {ports: [{port: 443, targetPort: 8443, protocol: tcp}]}}
revisions: {next: {weight: 5, spec: {expose: [{port: 81, targetPort: 81, protocol: grpc}]}}}`), &service))
	assert.Equal(t, service, valueOf[*v1beta1.Service](t, objects[1]).Spec)

	var rules []v1beta1.RouteSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
- {matches: [{path: {prefix: /a/}}], redirect: {host: a.shop, path: /}}
- {matches: [{path: {prefix: /b/}}], redirect: {host: b.shop, path: /}}
- matches: [{method: {exact: GET}, headers: {a: {regexp: x+}, b: {exact: "1"}, c: {}}, from: {stack: ops, service: probe, revision: v1}}]
  to: [{service: cart, revision: next, weight: 10}, {stack: other, service: cart, port: 81}]
  addHeaders: [x-a=b=c]
  timeoutMillis: 1500
  retry: {timeoutMillis: 200, conditions: ["503"]}
  fault: {percentage: 5, delayMillis: 1000}
  responseHeaders: {remove: [server]}`), &rules))
	assert.Equal(t, rules, valueOf[*v1beta1.RouteSet](t, objects[2]).Spec.Routes)
	assert.Equal(t, 15, objects[2].Locate("spec.routes[1].redirect.host").Line)
	assert.Equal(t, "    timeout: 1.5s", objects[2].Locate("spec.routes[2].timeoutMillis").Text)
}

func TestStackFindings(t *testing.T) {
	const rule = "routes:\n  a:\n  - "
	for _, c := range []struct{ text, want, says string }{
		{rule + "mach: /a", "3:5 unknown-field spec.routes[0].mach", `"match"`},
		{rule + "match: ${UNSET}", "3:5 wrong-type spec.routes[0].matches", "every request"},
		{rule + "to: a,wieght=1", "3:9 bad-short-form spec.routes[0].to[0]", "weight=N"},
		{rule + "mirror: a,weight=1", "3:13 unknown-field spec.routes[0].mirror.weight", "weight"},
		{"services:\n  a: {exposed: 80}", "2:7 unknown-field spec.exposed", `"expose"`},
		{"services:\nroute:", "2:1 unknown-field", `"routes"`},
		{"services:\n{{ if }}\nquestions:\n- {variable: KEY, required: true}", "4:1 missing-answer", "KEY"},
		{"services:\n\n  {{ env `HOME` }}", "3:1 bad-template", "env"},
		{"services:\n  ${A", "2:1 bad-template", "not closed"},
		{"services:\n{{ range 1000000000000 }}{{ end }}", "2:1 template-limit", "steps"},
		{"services:\n{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}", "2:1 template-limit", "steps"},
		{"services:\n{{ $a := `a` }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}", "2:1 template-limit", "grows"},
		{"services:\n{{ printf `%999999d` 1 }}", "2:1 template-limit", "width"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, found := loadText(t, c.text, Options{})
			require.Equal(t, []string{c.want}, places(found))
			assert.Contains(t, found[0].String(), c.says)
		})
	}
}

func FuzzShortForms(f *testing.F) {
	for _, seed := range []string{"a/b:c,port=1,weight=2%", "[::1]:1:2/http,name", "regex(a)", "host/path*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := parseDestination(text); err == nil {
			require.NotEmpty(t, d.Service)
		}
		if p, err := parsePort(text); err == nil {
			require.True(t, p.Port > 0 && p.TargetPort > 0 && p.Port < 65536 && p.TargetPort < 65536)
		}
		if l, err := parseLocation(text); err == nil {
			require.Equal(t, text, l.Host+l.Path)
		}
		if m := parseMatcher(text); m.Prefix != nil {
			require.Equal(t, text, *m.Prefix+"*")
		}
		const format = "services: {a: {expose: %s}}\nroutes: {a: {match: %[1]s, to: %[1]s, rewrite: %[1]s, timeout: %[1]s}}"
		_, found := loadText(t, fmt.Sprintf(format, strconv.Quote(text)), Options{})
		for _, d := range found {
			require.Positive(t, d.Line)
		}
	})
}
