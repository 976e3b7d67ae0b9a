package gatewayapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestABackendsEditsFollowTheRules(t *testing.T) {
	t.Parallel()
	const own = `{set: [{name: X-Side, value: a}], add: [{name: x-trail, value: backend}], remove: [x-secret]}`
	const shared = `{set: [{name: x-side, value: rule}, {name: x-secret, value: s}], add: [{name: x-trail, value: rule}]}`
	filters := func(edits string) string {
		return `filters: [{type: RequestHeaderModifier, requestHeaderModifier: ` + edits + `},
			{type: ResponseHeaderModifier, responseHeaderModifier: ` + edits + `}]`
	}
	const ownEdits = `{set: [X-Side=a], add: [x-trail=backend], remove: [x-secret]}`
	const sharedEdits = `{set: [x-side=rule, x-secret=s], add: [x-trail=rule]}`
	proxy := testbed.Serve(t, shop(t)+
		route("HTTPRoute shop/web", `{`+filters(shared)+`,
			backendRefs: [{name: a, port: 80, `+filters(own)+`}, {name: b, port: 80}]}`, "name: web")+
		testbed.RouteSetYAML("shop/set", `routes: [{requestHeaders: `+sharedEdits+`, responseHeaders: `+sharedEdits+`,
			to: [{service: a, requestHeaders: `+ownEdits+`, responseHeaders: `+ownEdits+`}, {service: b}]}]`),
	).Proxy(t, "shop/front")

	describe := func(h http.Header) string { return fmt.Sprint(h["X-Side"], h["X-Trail"], h["X-Secret"]) }
	for _, url := range []string{"http://web/", "http://set/"} {
		requests, responses := map[string]string{}, map[string]string{}
		for range 50 {
			reply := proxy.Get(t, url)
			requests[answerer(reply)], responses[answerer(reply)] = describe(reply.Echo.Header), describe(reply.Header)
		}
		want := map[string]string{"a": "[a] [rule backend] []", "b": "[rule] [rule] [s]"}
		assert.Equal(t, want, requests, url)
		assert.Equal(t, want, responses, url)
	}
}

func TestRedirects(t *testing.T) {
	t.Parallel()
	cases := []struct{ filter, port, want string }{
		{"hostname: x.example", "", "302 http://x.example/0/p?q"},
		{"hostname: x.example, statusCode: 308", ":8080", "308 http://x.example:8080/1/p?q"},
		{"scheme: https", "", "302 https://web/2/p?q"},
		{"scheme: https, hostname: x.example, port: 443", ":8080", "302 https://x.example/3/p?q"},
		{"port: 8083", "", "302 http://web:8083/4/p?q"},
		{"port: 80, hostname: x.example", ":8080", "302 http://x.example/5/p?q"},
		{"path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}", ":8080", "302 http://web:8080/new/p?q"},
		{"path: {type: ReplaceFullPath, replaceFullPath: /new}", "", "302 http://web/new?q"},
	}
	var rules []string
	for i, c := range cases {
		const rule = `{matches: [{path: {value: /%d}}], filters: [{type: RequestRedirect, requestRedirect: {%s}}]}`
		rules = append(rules, fmt.Sprintf(rule, i, c.filter))
	}
	proxy := serve(t, strings.Join(rules, ", "))
	for i, c := range cases {
		reply := proxy.Get(t, fmt.Sprintf("http://web%s/%d/p?q", c.port, i))
		assert.Equal(t, c.want, fmt.Sprint(reply.Status, " ", reply.Header.Get("Location")), c.filter)
	}
}

func TestRewriteMirrorAndCORS(t *testing.T) {
	t.Parallel()
	proxy := serve(t, `{matches: [{path: {value: /old/}}], `+to("a")+`, filters: [
		{type: URLRewrite, urlRewrite: {hostname: x.example, path: {type: ReplacePrefixMatch, replacePrefixMatch: ""}}},
		{type: RequestMirror, requestMirror: {backendRef: {name: b, port: 80}}},
		{type: RequestMirror, requestMirror: {backendRef: {name: absent, port: 80}}},
		{type: CORS, cors: {allowOrigins: ["https://*.example"], allowMethods: [PUT]}}]}`)

	for path, want := range map[string]string{"/old": "/", "/old/": "/", "/old/x?q": "/x?q"} {
		reply := proxy.Get(t, "http://web"+path)
		assert.Equal(t, "a x.example"+want, answerer(reply)+" "+reply.Echo.Host+reply.Echo.Path)
		testbed.Eventually(t, func() error {
			if calls := reply.Calls(); len(calls) != 2 {
				return fmt.Errorf("no one copy in %v", calls)
			}
			return nil
		})
	}
	preflight := func(origin string) http.Header {
		header := []string{"Origin: " + origin, "Access-Control-Request-Method: PUT"}
		return proxy.Request(t, testbed.Request{Method: http.MethodOptions, URL: "http://web/old", Header: header}).Header
	}
	allowed := preflight("https://a.b.example")
	assert.Equal(t, "https://a.b.example", allowed.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, "5", allowed.Get("Access-Control-Max-Age"))
	assert.Empty(t, preflight("https://example.org").Get("Access-Control-Allow-Origin"))
}

func TestTimeoutsAndRetries(t *testing.T) {
	t.Parallel()
	proxy := serve(t, `
		{matches: [{path: {value: /request}}], timeouts: {request: 200ms}, `+to("a")+`},
		{matches: [{path: {value: /try}}], timeouts: {request: 0s, backendRequest: 200ms}, `+to("a")+`},
		{matches: [{path: {value: /again}}], timeouts: {backendRequest: 1s}, retry: {codes: [500], attempts: 3, backoff: 5ms}, `+to("a")+`}`)
	const slow = testbed.SleepHeader + ": 5s"
	assert.Equal(t, "504", answerer(proxy.Get(t, "http://web/request", slow)))
	assert.Equal(t, "504", answerer(proxy.Get(t, "http://web/try", slow)))
	assert.Equal(t, "a", answerer(proxy.Get(t, "http://web/again", slow, testbed.TriesHeader+": 1")))
	assert.Len(t, proxy.Get(t, "http://web/again", testbed.StatusHeader+": 500").Calls(), 4)
	assert.Len(t, proxy.Get(t, "http://web/again", testbed.StatusHeader+": 503").Calls(), 1)
}

func TestASessionKeepsItsEndpoint(t *testing.T) {
	t.Parallel()
	const split = `backendRefs: [{name: a, port: 80}, {name: b, port: 80}]`
	proxy := testbed.Serve(t, shop(t)+testbed.StartBackend(t, "shop/a#2").SliceYAML("http")+route("HTTPRoute shop/web", `
		{sessionPersistence: {sessionName: s, absoluteTimeout: 1h, cookieConfig: {lifetimeType: Permanent}}, `+split+`},
		{matches: [{path: {value: /header}}], sessionPersistence: {type: Header, sessionName: X-S}, `+split+`}`, "name: web"),
	).Proxy(t, "shop/front")

	for url, key := range map[string]func(http.Header) string{
		"http://web/header": func(h http.Header) string { return "X-S: " + h.Get("X-S") },
		"http://web/": func(h http.Header) string {
			cookie, err := http.ParseSetCookie(h.Get("Set-Cookie"))
			require.NoError(t, err)
			assert.Equal(t, 3600, cookie.MaxAge)
			return "Cookie: s=" + cookie.Value
		},
	} {
		seen := map[string]bool{}
		for range 80 {
			first := proxy.Get(t, url)
			seen[answerer(first)] = true
			require.Equal(t, map[string]int{answerer(first): 3}, answerers(t, proxy, 3, url, key(first.Header)), url)
		}
		assert.Equal(t, map[string]bool{"a": true, "a#2": true, "b": true}, seen, url)
	}
}
