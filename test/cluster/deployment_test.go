package cluster

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routeset/xds/internal/testing/testbed"
)

// deployment is an application under traffic. It does the work of the kubelet and of the EndpointSlice controller.
type deployment struct {
	site
	pods    []*runningPod
	proxies []*testbed.Proxy
	loads   []*testbed.Load
}

type runningPod struct {
	*testbed.Backend
	pod         *corev1.Pod
	terminating bool
}

// startTraffic calls web through a delta proxy of one replica and a SotW proxy of another.
func (d *deployment) startTraffic(t *testing.T) {
	t.Helper()
	d.proxies = []*testbed.Proxy{
		d.serve(t, "a", serviceParents).Proxy(t, d.name("front")),
		d.serve(t, "b", serviceParents).Proxy(t, d.name("front"), "--sotw"),
	}
	for _, proxy := range d.proxies {
		d.loads = append(d.loads, startLoad(t, proxy))
	}
}

// stopTraffic must be deferred, since the test's cleanup stops the later pods first.
func (d *deployment) stopTraffic() {
	for _, load := range d.loads {
		load.Stop()
	}
}

// selectPods creates a Service, or changes its selector.
func (d *deployment) selectPods(t *testing.T, service, selector string) {
	t.Helper()
	d.Apply(t, testbed.ServiceYAML(d.name(service), "{selector: {"+selector+"}, ports: [{name: http, port: 80, targetPort: 8080}]}"))
	d.writeSlices(t)
}

func (d *deployment) startPod(t *testing.T, name string, podLabels labels.Set) *runningPod {
	t.Helper()
	p := &runningPod{Backend: testbed.StartBackend(t, d.name(name))}
	p.pod = d.CreatePod(t, testbed.NewPod(d.namespace, name, podLabels), p.Addr.Addr())
	d.pods = append(d.pods, p)
	d.writeSlices(t)
	return p
}

// stopPod lets a terminating pod serve until it gets no more requests, as a preStop hook does.
func (d *deployment) stopPod(t *testing.T, p *runningPod) {
	t.Helper()
	p.terminating = true
	d.writeSlices(t)
	testbed.Eventually(t, func() error {
		calls := p.Calls()
		for _, load := range d.loads {
			load.AwaitMore(t, 100)
		}
		if p.Calls() > calls {
			return fmt.Errorf("%s still gets requests", p.Name)
		}
		return nil
	})
	p.Stop()
	require.NoError(t, d.Client.CoreV1().Pods(d.namespace).Delete(t.Context(), p.pod.Name, metav1.DeleteOptions{}))
	d.pods = slices.DeleteFunc(d.pods, func(other *runningPod) bool { return other == p })
	d.writeSlices(t)
}

// writeSlices gives each Service one slice, with the pods that it selects.
func (d *deployment) writeSlices(t *testing.T) {
	t.Helper()
	services, err := d.Client.CoreV1().Services(d.namespace).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	client := d.Client.DiscoveryV1().EndpointSlices(d.namespace)
	for _, service := range services.Items {
		slice := &discoveryv1.EndpointSlice{
			ObjectMeta:  metav1.ObjectMeta{Name: service.Name, Labels: labels.Set{discoveryv1.LabelServiceName: service.Name}},
			AddressType: discoveryv1.AddressTypeIPv4,
		}
		for _, p := range d.pods {
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.pod.Labels)) {
				slice.Ports = []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(p.Addr.Port()))}}
				slice.Endpoints = append(slice.Endpoints, p.endpoint())
			}
		}
		_, err := client.Update(t.Context(), slice, metav1.UpdateOptions{})
		if apierrors.IsNotFound(err) {
			_, err = client.Create(t.Context(), slice, metav1.CreateOptions{})
		}
		require.NoError(t, err)
	}
}

func (p *runningPod) endpoint() discoveryv1.Endpoint {
	return discoveryv1.Endpoint{
		Addresses:  []string{p.pod.Status.PodIP},
		Conditions: discoveryv1.EndpointConditions{Ready: new(!p.terminating), Serving: new(true), Terminating: new(p.terminating)},
		TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: p.pod.Namespace, Name: p.pod.Name, UID: p.pod.UID},
	}
}

// checkShare waits until the HTTPRoute web is Programmed, and checks the percentage of each proxy's requests that a pod answers.
func (d *deployment) checkShare(t *testing.T, p *runningPod, percent int) {
	t.Helper()
	d.awaitParent(t, "httproute/web", "Programmed", "Programmed")
	// Over 400 requests the tolerance is five standard deviations or more.
	requests, tolerance := 400, 12.5
	if percent == 0 || percent == 100 {
		requests, tolerance = 100, 0
	}
	before := make([]testbed.LoadResult, len(d.loads))
	for i, load := range d.loads {
		// Requests that were under way do not count.
		load.AwaitMore(t, 50)
		before[i] = load.Result()
	}
	for i, load := range d.loads {
		load.AwaitMore(t, before[i].Total+requests-load.Result().Total)
		after := load.Result()
		share := 100 * float64(after.Answered[p.Name]-before[i].Answered[p.Name]) / float64(after.Total-before[i].Total)
		assert.InDelta(t, percent, share, tolerance, "the share of %s", p.Name)
	}
}

// checkPinned checks that every request with a header goes to one pod.
func (d *deployment) checkPinned(t *testing.T, header string, p *runningPod) {
	t.Helper()
	for _, proxy := range d.proxies {
		for range 20 {
			require.Equal(t, p.Name, proxy.Get(t, "http://web/", header).Echo.Backend, header)
		}
	}
}
