package cluster

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routeset/xds/internal/testing/testbed"
)

// flaggerRule is the rule that Flagger writes. The filters are those of the rule and of the canary's backendRef.
func flaggerRule(headers string, canaryWeight int, filters, canaryFilters string) string {
	return fmt.Sprintf(`
- matches: [{path: {type: PathPrefix, value: /}, headers: [%s]}]
  filters: [%s]
  backendRefs:
  - {group: "", kind: Service, name: web-primary, port: 80, weight: %d}
  - {group: "", kind: Service, name: web-canary, port: 80, weight: %d, filters: [%s]}`,
		headers, filters, 100-canaryWeight, canaryWeight, canaryFilters)
}

func setCookie(value string) string {
	return fmt.Sprintf("{type: ResponseHeaderModifier, responseHeaderModifier: {add: [{name: Set-Cookie, value: %q}]}}", value)
}

// testFlagger makes the edits of Flagger 1.44 with the provider gatewayapi:v1, in their order.
func testFlagger(t *testing.T, s site) {
	d := &deployment{site: s}
	target, primary := labels.Set{"app": "web"}, labels.Set{"app": "web-primary"}
	setRules := func(rules string) { s.Apply(t, testbed.HTTPRouteYAML(s.name("web"), onWeb+"rules:"+rules)) }
	d.selectPods(t, "web", "app: web")
	original := d.startPod(t, "web-v1", target)
	d.startTraffic(t)
	defer d.stopTraffic()

	// Flagger takes the Deployment over. It scales that to zero before it creates the route.
	d.selectPods(t, "web-canary", "app: web")
	d.selectPods(t, "web-primary", "app: web-primary")
	v1 := d.startPod(t, "web-primary-v1", primary)
	d.selectPods(t, "web", "app: web-primary")
	d.stopPod(t, original)
	setRules(flaggerRule("", 0, "", ""))
	d.checkShare(t, v1, 100)
	// Flagger halts while Accepted is false, although the canary has no endpoint.
	s.awaitParent(t, "httproute/web", "Accepted", "Accepted")

	// A promotion, with a step of mirroring first.
	canary := d.startPod(t, "web-v2", target)
	const mirror = `{type: RequestMirror, requestMirror: {backendRef: {group: "", kind: Service, name: web-canary, port: 80}}}`
	setRules(flaggerRule("", 0, mirror, ""))
	d.checkShare(t, v1, 100)
	assert.Positive(t, canary.Calls(), "mirrored requests")
	for _, weight := range []int{25, 50} {
		setRules(flaggerRule("", weight, "", ""))
		d.checkShare(t, canary, weight)
	}
	v2 := d.startPod(t, "web-primary-v2", primary)
	d.stopPod(t, v1)
	setRules(flaggerRule("", 0, "", ""))
	d.stopPod(t, canary)
	d.checkShare(t, v2, 100)

	// A rollback, with session affinity. Flagger scales the canary to zero right after the edit.
	canary = d.startPod(t, "web-v3", target)
	const cookie, hasCookie = "flagger=abc", `{type: RegularExpression, name: Cookie, value: ".*flagger.*abc.*"}`
	setRules(flaggerRule(hasCookie, 100, "", "") + flaggerRule("", 25, "", setCookie(cookie+"; Max-Age=86400")))
	d.checkShare(t, canary, 25)
	d.checkPinned(t, "Cookie: "+cookie, canary)
	for range 40 {
		reply := d.proxies[0].Get(t, "http://web/")
		assert.Equal(t, reply.Echo.Backend == canary.Name, reply.Header.Get("Set-Cookie") != "", "only the canary sets the cookie")
	}
	setRules(flaggerRule(hasCookie, 0, setCookie(cookie+"; Max-Age=-1"), "") + flaggerRule("", 0, "", ""))
	d.stopPod(t, canary)
	d.checkShare(t, v2, 100)
	d.checkPinned(t, "Cookie: "+cookie, v2)
}

// testArgoRollouts makes the edits of Argo Rollouts with its Gateway API plugin 0.15, in their order.
func testArgoRollouts(t *testing.T, s site) {
	d := &deployment{site: s}
	const hashLabel = "rollouts-pod-template-hash"
	start := func(hash string) *runningPod {
		return d.startPod(t, "web-"+hash, labels.Set{"app": "web", hashLabel: hash})
	}
	point := func(service, hash string) { d.selectPods(t, service, "app: web, "+hashLabel+": "+hash) }
	patch := func(operations string) {
		s.kubectl(t, "patch", "httproute/web", "--type=json", "-p", "["+operations+"]")
	}
	setWeight := func(weight int) {
		inProgress := `{}`
		if weight > 0 {
			inProgress = `{"rollouts.argoproj.io/gatewayapi-canary": "in-progress"}`
		}
		patch(fmt.Sprintf(`{"op": "add", "path": "/metadata/labels", "value": %s},
			{"op": "add", "path": "/spec/rules/0/backendRefs/0/weight", "value": %d},
			{"op": "add", "path": "/spec/rules/0/backendRefs/1/weight", "value": %d}`, inProgress, 100-weight, weight))
	}
	// The plugin appends its rule, so only the precedence of a header match puts it first.
	setHeaderRoute := func() {
		patch(`{"op": "add", "path": "/spec/rules/-", "value": {"name": "testers",
			"matches": [{"path": {"type": "PathPrefix", "value": "/"}, "headers": [{"type": "Exact", "name": "X-Canary", "value": "yes"}]}],
			"backendRefs": [{"group": "", "kind": "Service", "name": "web-canary", "port": 80}]}}`)
	}
	removeManagedRoutes := func() { patch(`{"op": "remove", "path": "/spec/rules/1"}`) }

	v1 := start("v1")
	d.selectPods(t, "web", "app: web")
	point("web-stable", "v1")
	point("web-canary", "v1")
	s.Apply(t, testbed.HTTPRouteYAML(s.name("web"),
		onWeb+"rules: [{backendRefs: [{name: web-stable, port: 80}, {name: web-canary, port: 80}]}]"))
	d.startTraffic(t)
	defer d.stopTraffic()
	setWeight(0)
	d.checkShare(t, v1, 100)

	// A promotion. The Service web selects the new pod at once, and the route keeps requests from it.
	v2 := start("v2")
	point("web-canary", "v2")
	setHeaderRoute()
	d.checkShare(t, v2, 0)
	assert.Zero(t, v2.Calls())
	d.checkPinned(t, "X-Canary: yes", v2)
	for _, weight := range []int{30, 100} {
		setWeight(weight)
		d.checkShare(t, v2, weight)
	}
	point("web-stable", "v2")
	removeManagedRoutes()
	setWeight(0)
	d.stopPod(t, v1)
	d.checkShare(t, v2, 100)

	// An abort.
	v3 := start("v3")
	point("web-canary", "v3")
	setHeaderRoute()
	setWeight(30)
	d.checkShare(t, v3, 30)
	point("web-canary", "v2")
	removeManagedRoutes()
	setWeight(0)
	d.stopPod(t, v3)
	d.checkShare(t, v2, 100)
	d.checkPinned(t, "X-Canary: yes", v2)
}
