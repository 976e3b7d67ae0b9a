package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routeset/xds/api/client/clientset"
	"github.com/routeset/xds/internal/testing/testbed"
)

const (
	// The host clock is rewritten after each edit, so its answer tells how far a proxy has come.
	clockURL = "http://clock/"

	appCount       = 4
	mostPlainHosts = 6
)

// app is a RouteSet that is a host of its own, and the Services that it sends to.
type app struct {
	name     string
	services []*service
}

// plainHost is a Service that is called by its own name.
type plainHost struct {
	*service
	target *target
}

// afterDrain is the last step of an edit. It waits until no call of a dropped target is under way.
type afterDrain struct {
	target *target
	finish func()
}

// mesh makes the edits. Each is a few writes without a pause, and no state between them fails a request.
type mesh struct {
	t       *testing.T
	random  *rand.Rand
	journal *journal
	traffic *traffic
	kube    *testbed.Kube
	rio     *clientset.Clientset

	edits    int64
	names    int
	apps     []*app
	plain    []*plainHost
	draining []afterDrain
	// removed pods still answer, as a proxy may not know yet. Unlisted ones were in no proxy at the last look.
	removed, unlisted []*pod
	lookedAt          time.Time
}

func newMesh(s *soak) *mesh {
	m := &mesh{
		t: s.t, random: s.random, journal: s.journal, traffic: s.traffic,
		kube: s.kube, rio: clientset.NewForConfigOrDie(s.kube.Config),
	}
	for i := range appCount {
		a := &app{name: fmt.Sprint("app", i)}
		a.services = []*service{m.createService(a.name), m.createService(a.name)}
		m.writeRoutes(a)
		m.apps = append(m.apps, a)
		m.traffic.add(&target{url: "http://" + a.name + "/", owner: a.name + "-"})
	}
	m.addHost()
	m.writeClock()
	m.traffic.add(&target{url: clockURL})
	return m
}

var edits = []struct {
	name string
	make func(*mesh) string
}{
	{"weights", func(m *mesh) string { return m.writeRoutes(pick(m.random, m.apps)) }},
	{"route move", (*mesh).moveRoute},
	{"endpoints", (*mesh).replacePod},
	{"policy", (*mesh).changePolicy},
	{"destination port", (*mesh).moveDestinationPort},
	{"host port", (*mesh).moveHostPort},
	{"hosts", (*mesh).addOrRemoveHost},
}

func (m *mesh) edit() {
	m.edits++
	edit := pick(m.random, edits)
	m.journal.notef(edit.name, "edit %d: %s", m.edits, edit.make(m))
	m.finishDrained()
	m.writeClock()
}

func (m *mesh) stampEdit() string {
	return fmt.Sprintf(`responseHeaders: {set: ["%s=%d"]}`, editHeader, m.edits)
}

func (m *mesh) writeClock() {
	m.writeRouteSet("clock", "routes: [{respond: {status: 200}, "+m.stampEdit()+"}]")
}

// writeRoutes splits an app's traffic anew, over its Services or single revisions of them.
func (m *mesh) writeRoutes(a *app) string {
	var to []string
	for i, s := range a.services {
		// The first weight is never 0, so that the sum is not.
		weight, revision := m.random.IntN(4)*25+1-min(i, 1), pick(m.random, []string{"", "v1", "v2"})
		to = append(to, fmt.Sprintf("{service: %s, port: %d, revision: %q, weight: %d}", s.name, s.port, revision, weight))
	}
	m.writeRouteSet(a.name, fmt.Sprintf("routes: [{to: [%s], %s}]", strings.Join(to, ", "), m.stampEdit()))
	return a.name + " goes to " + strings.Join(to, " ")
}

func (m *mesh) moveRoute() string {
	a := pick(m.random, m.apps)
	i := m.random.IntN(len(a.services))
	old := a.services[i]
	a.services[i] = m.createService(a.name)
	routes := m.writeRoutes(a)
	m.deleteService(old)
	return routes + ", and " + old.name + " is deleted"
}

func (m *mesh) anyService() *service {
	var all []*service
	for _, a := range m.apps {
		all = append(all, a.services...)
	}
	for _, h := range m.plain {
		all = append(all, h.service)
	}
	return pick(m.random, all)
}

// replacePod is one step of a rolling update.
func (m *mesh) replacePod() string {
	s := m.anyService()
	old := pick(m.random, s.pods)
	m.createPod(s, old.revision)
	old.terminating = true
	m.writeSlice(s)
	s.pods = slices.DeleteFunc(s.pods, func(p *pod) bool { return p == old })
	m.writeSlice(s)
	m.deletePod(old)
	return s.pods[len(s.pods)-1].name + " replaces " + old.name
}

func (m *mesh) changePolicy() string {
	s := m.anyService()
	policy := pick(m.random, []string{
		"{loadBalancer: roundRobin}", "{loadBalancer: leastRequest}", "{loadBalancer: random}", "{hash: {header: x-user}}",
		"{limits: {maxRequests: 1000}}", "{outliers: {consecutiveErrors: 50}}",
	})
	m.writeRouteSet(s.name, "policy: "+policy)
	s.hasPolicy = true
	return s.name + " has " + policy
}

// addPort gives a Service a new port to call, and returns what removes the old one.
func (m *mesh) addPort(s *service) (removeOld func()) {
	old := s.port
	s.port = max(old+1, 8000)
	s.ports = append(s.ports, s.port)
	m.writePorts(s)
	m.writeSlice(s)
	return func() {
		s.ports = slices.DeleteFunc(s.ports, func(port int32) bool { return port == old })
		m.writePorts(s)
		m.writeSlice(s)
	}
}

func (m *mesh) moveDestinationPort() string {
	a := pick(m.random, m.apps)
	removeOld := m.addPort(pick(m.random, a.services))
	defer removeOld()
	return m.writeRoutes(a)
}

func (m *mesh) call(h *plainHost) {
	h.target = m.traffic.add(&target{url: fmt.Sprintf("http://%s:%d/", h.name, h.port), owner: h.name + "-", since: m.edits})
}

func (m *mesh) stopCalling(h *plainHost, finish func()) {
	m.traffic.drop(h.target)
	m.draining = append(m.draining, afterDrain{h.target, finish})
}

func (m *mesh) moveHostPort() string {
	h := pick(m.random, m.plain)
	m.stopCalling(h, m.addPort(h.service))
	m.call(h)
	return h.target.url + " is called"
}

func (m *mesh) addOrRemoveHost() string {
	if m.random.IntN(mostPlainHosts-1) >= len(m.plain)-1 {
		return m.addHost()
	}
	h := m.plain[0]
	m.plain = m.plain[1:]
	m.stopCalling(h, func() { m.deleteService(h.service) })
	return h.name + " goes"
}

func (m *mesh) addHost() string {
	h := &plainHost{service: m.createService("plain")}
	m.plain = append(m.plain, h)
	m.call(h)
	return h.name + " comes"
}

// finishDrained keeps to the order of the edits, since a Service's port must go before the Service does.
func (m *mesh) finishDrained() {
	for len(m.draining) > 0 && m.draining[0].target.calls.Load() == 0 {
		m.journal.notef("step", "%s is removed", m.draining[0].target.url)
		m.draining[0].finish()
		m.draining = m.draining[1:]
	}
}

func (m *mesh) awaitDrained() {
	testbed.Eventually(m.t, func() error {
		m.finishDrained()
		if len(m.draining) > 0 {
			return fmt.Errorf("%s is still being called", m.draining[0].target.url)
		}
		return nil
	})
}

// failRemovedPods has a removed pod fail every request once all proxies have passed its removal and have let go of it.
// So a proxy that later goes back to it shows, even where a retry would hide a closed port.
func (m *mesh) failRemovedPods(clients []*client) {
	if time.Since(m.lookedAt) < 2*time.Second {
		return
	}
	// The requests that were on their way at the last look have arrived by now.
	for _, p := range m.unlisted {
		p.SetStatus(http.StatusGone)
	}
	passed, listed := m.edits, ""
	for _, c := range clients {
		passed = min(passed, c.clock.Load())
		listed += c.Admin(m.t, "/clusters")
	}
	m.unlisted, m.lookedAt = nil, time.Now()
	m.removed = slices.DeleteFunc(m.removed, func(p *pod) bool {
		gone := p.removedAt+watchSlack <= passed && !strings.Contains(listed, ":"+p.Addr.String()+":")
		if gone {
			m.unlisted = append(m.unlisted, p)
		}
		return gone
	})
}
