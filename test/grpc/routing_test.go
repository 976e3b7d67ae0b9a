package grpc

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"

	"github.com/routeset/xds/internal/testing/testbed"
)

const (
	v1, v2 = "shop/web:v1", "shop/web:v2"
	front  = "--workload=shop/front"
)

var allClients = append([]string{envoyClient}, proxyless...)

// matchCases give a match, calls that it takes and calls that it does not. A call is a method or KEY=VALUE metadata.
// Blind calls are taken on Envoy only.
var matchCases = []struct {
	match                string
	takes, leaves, blind []string
}{
	{match: `path: {exact: /a.B/C}`, takes: []string{"/a.B/C"}, leaves: []string{"/a.B/CD", "/a.b/c"}},
	{match: `path: {prefix: /a.B}`, takes: []string{"/a.B/C", "/a.BB/C"}, leaves: []string{"/b.B/C"}},
	{match: `path: {segmentPrefix: /a.B}`, takes: []string{"/a.B/C"}, leaves: []string{"/a.BB/C"}},
	{match: `path: {regexp: '/a/b|/c/d'}`, takes: []string{"/a/b", "/c/d"}, leaves: []string{"/a/bb", "/x/c/d"}},
	{match: `headers: {X-User: {exact: ann}}`, takes: []string{"x-user=ann"}, leaves: []string{"", "x-user=Ann", "x-user=anne"}},
	{
		match:  `headers: {x-user: {prefix: an}, x-beta: {}}`,
		takes:  []string{"x-user=ann x-beta=1", "x-user=an x-beta="},
		leaves: []string{"x-user=ann", "x-beta=1"},
	},
	{match: `headers: {x-user: {regexp: 'a|b*'}}`, takes: []string{"x-user=a", "x-user=bb", "x-user="}, leaves: []string{"", "x-user=ab"}},
	{match: `notHeaders: {x-user: {}}`, takes: []string{""}, leaves: []string{"x-user=ann"}},
	{
		match:  `notHeaders: {x-user: {exact: ann}, x-team: {prefix: a}}`,
		takes:  []string{"", "x-user=bob", "x-team=b", "x-user="},
		leaves: []string{"x-user=ann", "x-user=bob x-team=a"},
	},
	{match: `notHeaders: {x-user: {regexp: 'a*'}}`, takes: []string{"x-user=b"}, leaves: []string{"", "x-user=aa", "x-user="}},
	{match: `headers: {content-type: {prefix: application/grpc}}`, takes: []string{""}},
	{match: `notHeaders: {content-type: {}}`, leaves: []string{""}},
	{match: `notHeaders: {content-type: {prefix: text/}}`, takes: []string{""}},
	{match: `headers: {content-type: {exact: application/json}}`, leaves: []string{""}},
	{match: `headers: {content-type: {regexp: 'application/grpc.*'}}`, blind: []string{""}},
	{match: `method: {exact: post}`, takes: []string{""}},
	{match: `method: {exact: GET}`, leaves: []string{""}},
	{match: `scheme: {exact: http}`, takes: []string{""}},
	{match: `scheme: {exact: https}`, leaves: []string{""}},
	{match: `port: 80`, takes: []string{""}},
	{match: `port: 81`, leaves: []string{""}},
	{match: `from: {service: front}`, takes: []string{""}},
	{match: `from: {service: front, revision: v2}`, leaves: []string{""}},
	{match: `from: {stack: bank}`, leaves: []string{""}},
	{match: `query: {a: {}}`, leaves: []string{""}},
	{match: `cookies: {beta: {}}`, leaves: []string{"", "cookie=other=1"}, blind: []string{"cookie=beta=1"}},
	{match: `headers: {host: {exact: other}}`, leaves: []string{""}},
	{match: `headers: {user-agent: {prefix: grpc}}`, blind: []string{""}},
	{match: `notHeaders: {user-agent: {}}`, leaves: []string{""}},
	{match: `notHeaders: {host: {}}`, leaves: []string{""}},
	{match: `notHeaders: {grpc-timeout: {}}`, leaves: []string{""}},
	{match: `notHeaders: {x-request-id: {}}`, leaves: []string{""}},
	{match: `notHeaders: {x-forwarded-proto: {exact: http}}`, leaves: []string{""}},
}

func TestMatches(t *testing.T) {
	t.Parallel()
	// One table holds all cases, each behind a header of its own.
	routes := "routes:\n"
	for i, c := range matchCases {
		match := fmt.Sprintf("headers: {case: {exact: '%d'}}, %s", i, c.match)
		if rest, found := strings.CutPrefix(c.match, "headers: {"); found {
			match = fmt.Sprintf("headers: {case: {exact: '%d'}, %s", i, rest)
		}
		routes += "- {matches: [{" + match + "}], to: [{revision: v2}]}\n"
	}
	services := meshYAML(startBackend(t, v1), startBackend(t, v2))
	server := testbed.Serve(t, services+testbed.RouteSetYAML("shop/web", routes+"- to: [{revision: v1}]"))
	eachClient(t, allClients, func(t *testing.T, kind string) {
		client, blind := startClient(t, kind, server, front), v1
		if kind == envoyClient {
			blind = v2
		}
		for i, c := range matchCases {
			check := func(calls []string, want string) {
				for _, text := range calls {
					method, pairs := "", []string{"case", fmt.Sprint(i)}
					for word := range strings.FieldsSeq(text) {
						if key, value, found := strings.Cut(word, "="); found {
							pairs = append(pairs, key, value)
						} else {
							method = word
						}
					}
					o := client.call(t, "web.shop:80", method, pairs...)
					assert.Equal(t, want, o.String(), "{%s} on %q: %s", c.match, text, o.Message)
				}
			}
			check(c.takes, v2)
			check(c.leaves, v1)
			check(c.blind, blind)
		}
		for _, target := range []string{"web", "web.shop", "WEB.shop.svc.cluster.local.:80"} {
			assert.Equal(t, v1, client.call(t, target, "").String(), target)
		}
	})
}

const actionRoutes = `routes:
- {matches: [{path: {exact: /t/split}}], to: [{service: web}, {revision: v2, weight: 20}]}
- {matches: [{path: {exact: /t/half}}], fault: {percentage: 50, abort: {grpcStatus: ABORTED}}, to: [{revision: v1}]}
- {matches: [{path: {exact: /t/broken}}], to: [{revision: v1}, {service: missing}]}
- {matches: [{path: {exact: /t/grpc}}], fault: {percentage: 100, abort: {grpcStatus: RESOURCE_EXHAUSTED}},
   retry: {conditions: [RESOURCE_EXHAUSTED]}}
- {matches: [{path: {exact: /t/http2}}], fault: {percentage: 100, abort: {http2Status: INADEQUATE_SECURITY}}}
- {matches: [{path: {exact: /t/http}}], fault: {percentage: 100, abort: {httpStatus: 401}}}
- {matches: [{path: {exact: /t/http200}}], fault: {percentage: 100, abort: {httpStatus: 200}}}
- {matches: [{path: {exact: /t/respond}}], respond: {status: 403}}
- {matches: [{path: {exact: /t/redirect}}], redirect: {path: /t/split}}
- {matches: [{path: {exact: /t/delay}}], fault: {percentage: 100, delayMillis: 300}, to: [{revision: v1}]}
- {matches: [{path: {exact: /t/timeout}}], timeoutMillis: 200}
- {matches: [{path: {exact: /t/empty}}], to: [{revision: v9}]}
- {matches: [{path: {exact: /t/missing}}], to: [{service: missing}]}
- {matches: [{path: {exact: /t/retry}}], retry: {attempts: 2, conditions: [UNAVAILABLE, INTERNAL, ABORTED]}, to: [{revision: v1}]}
- {matches: [{path: {exact: /t/never}}], retry: {attempts: 0, conditions: [UNAVAILABLE]}}
- {matches: [{path: {exact: /t/plain}}], retry: {attempts: 2}}`

func TestActions(t *testing.T) {
	t.Parallel()
	server := testbed.Serve(t, meshYAML(startBackend(t, v1), startBackend(t, v2))+testbed.RouteSetYAML("shop/web", actionRoutes)+
		meshYAML(startBackend(t, "shop/cache#1"), startBackend(t, "shop/cache#2"), startBackend(t, "shop/cache#3"))+
		testbed.RouteSetYAML("shop/cache", "policy: {hash: {header: X-Key}}")+
		testbed.RouteSetYAML("shop/narrow", "routes: [{matches: [{path: {exact: /a/b}}], to: [{service: web}]}]"))
	eachClient(t, allClients, func(t *testing.T, kind string) {
		client := startClient(t, kind, server, front)
		// The bounds are six standard deviations wide.
		split := client.count(t, 400, "web", "/t/split")
		assert.InDelta(t, 80, split[v2], 48, split)
		assert.Equal(t, 400, split[v1]+split[v2], split)
		assert.InDelta(t, 50, client.count(t, 100, "web", "/t/half")["Aborted"], 30)
		assert.InDelta(t, 50, client.count(t, 100, "web", "/t/broken")[v1], 30)

		for _, c := range []struct {
			method   string
			metadata []string
			// want is the outcome and the backend's count of tries. If envoy is set, it is the outcome there.
			want, envoy, reason string
		}{
			{method: "grpc", want: "ResourceExhausted", reason: "fault"},
			{method: "http2", want: "PermissionDenied", reason: "fault"},
			{method: "http", want: "Unauthenticated", reason: "fault"},
			{method: "http200", want: "Unknown", reason: "fault"},
			{method: "respond", want: "PermissionDenied", reason: "refused"},
			{method: "redirect", want: "Unknown"},
			{method: "empty", want: "Unavailable", reason: "no-endpoints"},
			{method: "missing", want: "Unavailable", envoy: "Unknown", reason: "unresolved-destination"},
			{method: "timeout", metadata: []string{"sleep", "1m"}, want: "DeadlineExceeded", envoy: "Unavailable", reason: "timeout"},
			{method: "retry", metadata: []string{"fail", "14 13"}, want: v1 + " 3"},
			{method: "retry", metadata: []string{"fail", "14 14 14"}, want: "Unavailable 3"},
			{method: "retry", metadata: []string{"fail", "5"}, want: "NotFound 1"},
			{method: "retry", metadata: []string{"fail", "10"}, want: "Aborted 1", envoy: v1 + " 2"},
			{method: "never", metadata: []string{"fail", "14"}, want: "Unavailable 1"},
			{method: "plain", metadata: []string{"fail", "14"}, want: "Unavailable 1"},
		} {
			start := time.Now()
			o := client.call(t, "web", "/t/"+c.method, c.metadata...)
			if kind == envoyClient {
				assert.Equal(t, c.reason, o.Reason, c)
				if c.envoy != "" {
					c.want = c.envoy
				}
			}
			if c.method == "timeout" {
				assert.Less(t, time.Since(start), time.Minute, "the route ended the call, not the backend or the client")
				o.Try = ""
			}
			assert.Equal(t, c.want, strings.TrimSpace(o.String()+" "+o.Try), "%v: %s", c, o.Message)
		}
		assert.Equal(t, codes.Unimplemented, client.call(t, "narrow", "").Code)

		start := time.Now()
		assert.Equal(t, v1, client.call(t, "web", "/t/delay").String())
		assert.GreaterOrEqual(t, time.Since(start), 290*time.Millisecond)

		seen := map[string]bool{}
		for key := range 30 {
			first := client.call(t, "cache", "", "x-key", fmt.Sprint(key)).String()
			assert.Equal(t, first, client.call(t, "cache", "", "x-key", fmt.Sprint(key)).String())
			seen[first] = true
		}
		assert.Greater(t, len(seen), 1, seen)
	})
}
