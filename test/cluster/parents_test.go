package cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/testing/testbed"
)

// awaitEntries waits until status.parents of the HTTPRoute web has exactly some entries, each given as CONTROLLER PARENT.
func (s site) awaitEntries(t *testing.T, want ...string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		var got []string
		for _, entry := range s.storedRoute(t, "httproute/web").Status.Parents {
			got = append(got, fmt.Sprint(entry.ControllerName, " ", entry.ParentRef.Name))
		}
		if !slices.Equal(got, want) {
			return fmt.Errorf("the entries are %q", got)
		}
		return nil
	})
}

// waitForRoute is what a deploy script does.
func (s site) waitForRoute(t *testing.T, route string) {
	t.Helper()
	const programmed = `{.status.parents[?(@.controllerName=="` + controllerName + `")].conditions[?(@.type=="Programmed")]`
	generation := s.kubectl(t, "get", route, "-o", "jsonpath={.metadata.generation}")
	s.kubectl(t, "wait", route, "--for=jsonpath="+programmed+".observedGeneration}="+generation, "--timeout="+testbed.Patience.String())
	s.kubectl(t, "wait", route, "--for=jsonpath="+programmed+".status}=True", "--timeout="+testbed.Patience.String())
}

func testParentConditions(t *testing.T, s site) {
	const route = "httproute/web"
	s.serve(t, "a", serviceParents)
	s.routeTo(t, "cart")
	assert.Equal(t, metav1.ConditionFalse, s.awaitParent(t, route, "Accepted", "NoMatchingParent").Status)
	assert.Equal(t, metav1.ConditionFalse, s.awaitParent(t, route, "Programmed", "Invalid").Status)

	s.webAndNext(t)
	assert.Equal(t, metav1.ConditionTrue, s.awaitParent(t, route, "Accepted", "Accepted").Status)
	assert.Equal(t, metav1.ConditionFalse, s.awaitParent(t, route, "ResolvedRefs", "BackendNotFound", s.name("cart")).Status)
	s.awaitEvent(t, "Warning", "BackendNotFound", s.name("cart"))
	s.awaitStatusOutput(t, s.name("web")+":80 unresolved (BackendNotFound)")
	s.Apply(t, testbed.ServiceYAML(s.name("cart"), "ports: [{name: http, port: 80}]"))
	assert.Equal(t, metav1.ConditionTrue, s.awaitParent(t, route, "ResolvedRefs", "ResolvedRefs").Status)
	s.waitForRoute(t, route)
	// Flagger finds its entry by comparing the two.
	stored := s.storedRoute(t, route)
	assert.Equal(t, stored.Spec.ParentRefs[0], stored.Status.Parents[0].ParentRef)

	s.route(t, "web", "[{to: [{service: next}]}]")
	assert.Equal(t, metav1.ConditionFalse, s.awaitParent(t, route, "Accepted", "Conflicted", "RouteSet "+s.name("web")).Status)
	s.wait(t, "web")
	s.kubectl(t, "delete", "routeset", "web")
	s.awaitParent(t, route, "Programmed", "Programmed")

	s.Apply(t, testbed.HTTPRouteYAML(s.name("web"), onWeb+"rules: [{backendRefs: [{group: example.com, kind: Bucket, name: b}]}]"))
	s.awaitParent(t, route, "ResolvedRefs", "InvalidKind")
	const badRule = "{matches: [{path: {type: RegularExpression, value: '('}}]}"
	s.Apply(t, testbed.HTTPRouteYAML(s.name("web"), onWeb+"rules: ["+badRule+"]"))
	s.awaitParent(t, route, "Accepted", "UnsupportedValue", "spec.rules[0].matches[0].path")
	s.Apply(t, testbed.HTTPRouteYAML(s.name("web"), onWeb+"rules: [{backendRefs: [{name: next, port: 80}]}, "+badRule+"]"))
	s.awaitParent(t, route, "PartiallyInvalid", "UnsupportedValue", "Dropped Rule spec.rules[1]")
	s.awaitParent(t, route, "Accepted", "Accepted")
	s.routeTo(t, "next")
	s.waitForRoute(t, route)
	assert.Len(t, s.storedRoute(t, route).Status.Parents[0].Conditions, 3, "PartiallyInvalid is gone")

	s.Apply(t, testbed.GRPCRouteYAML(s.name("calls"),
		"{parentRefs: [{group: '', kind: Service, name: next}], rules: [{backendRefs: [{name: cart, port: 80}]}]}"))
	s.waitForRoute(t, "grpcroute/calls")
}

func testSharedStatus(t *testing.T, s site) {
	const route = "httproute/web"
	s.webAndNext(t)
	setParents := func(parents string) {
		s.Apply(t, testbed.HTTPRouteYAML(s.name("web"), "{parentRefs: ["+parents+"], rules: [{backendRefs: [{name: next, port: 80}]}]}"))
	}
	const gateway, web, next = "{name: public}, ", "{group: '', kind: Service, name: web}, ", "{group: '', kind: Service, name: next}, "
	setParents(gateway + web + next)

	// Another controller writes its entries between our first read and our first write.
	const theirs = `{"controllerName": "example.com/other", "parentRef": {%s}, "conditions": [
		{"type": "Accepted", "status": "True", "reason": "Accepted", "message": "theirs", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}`
	var gate sync.RWMutex
	gate.Lock()
	open := sync.OnceFunc(gate.Unlock)
	defer open()
	read := make(chan struct{})
	noteRead := sync.OnceFunc(func() { close(read) })
	s.through(t, func(r *http.Response) error {
		if r.Request.Method == http.MethodGet && strings.HasSuffix(r.Request.URL.Path, "/web/status") {
			r.Body = gated{r.Body, &gate}
			noteRead()
		}
		return nil
	}).serve(t, "a", serviceParents)
	select {
	case <-read:
	case <-time.After(testbed.Patience):
		t.Fatal("the server did not read the status")
	}
	s.kubectl(t, "patch", route, "--subresource=status", "--type=merge", "-p",
		fmt.Sprintf(`{"status": {"parents": [`+theirs+`,`+theirs+`]}}`, `"name": "public"`, `"group": "", "kind": "Service", "name": "web"`))
	before := s.storedRoute(t, route).Status.Parents
	open()
	s.awaitEntries(t, "example.com/other public", "example.com/other web", controllerName+" web", controllerName+" next")

	setParents(gateway + next)
	s.awaitEntries(t, "example.com/other public", "example.com/other web", controllerName+" next")
	setParents(gateway)
	s.awaitEntries(t, "example.com/other public", "example.com/other web")
	assert.Equal(t, before, s.storedRoute(t, route).Status.Parents)
}

func testProgrammedSiblings(t *testing.T, s site) {
	web, next := s.webAndNext(t)
	sibling := func(name, service string) {
		s.Apply(t, testbed.HTTPRouteYAML(s.name(name),
			onWeb+fmt.Sprintf("rules: [{matches: [{path: {value: /%s}}], backendRefs: [{name: %s, port: 80}]}]", name, service)))
	}
	a := s.serve(t, "a", serviceParents)
	s.awaitLeader(t, "a")
	b := s.serve(t, "b", serviceParents)
	proxy := b.Proxy(t, s.name("front"))
	names := []string{"cart", "shop", "user"}
	for _, name := range names {
		sibling(name, "web")
	}
	for _, want := range []*testbed.Backend{next, web} {
		sibling("shop", strings.TrimPrefix(want.Name, s.name("")))
		s.waitForRoute(t, "httproute/shop")
		assert.Equal(t, want.Name, proxy.Get(t, "http://web/shop").Echo.Backend)
	}
	version := s.storedRoute(t, "httproute/cart").ResourceVersion

	// A new leader must not take the word of the host's other routes for the edited one.
	thaw := proxy.Freeze(t)
	sibling("shop", "next")
	s.awaitParent(t, "httproute/shop", "Programmed", "Pending", nodeID(t, b, "front"))
	require.NoError(t, a.Terminate())
	s.awaitLeader(t, "b")
	sibling("user", "next")
	s.awaitParent(t, "httproute/user", "Programmed", "Pending", nodeID(t, b, "front"))
	s.awaitParent(t, "httproute/shop", "Programmed", "Pending")
	thaw()
	for _, name := range names {
		s.waitForRoute(t, "httproute/"+name)
	}
	assert.Equal(t, version, s.storedRoute(t, "httproute/cart").ResourceVersion, "an edit of another route costs this one no write")
}
