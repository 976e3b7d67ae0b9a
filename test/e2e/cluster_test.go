package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestKubectlChangesWhereRequestsGo(t *testing.T) {
	t.Parallel()
	kube := testbed.StartKube(t)
	kube.CreateNamespace(t, "shop")
	kube.Apply(t, testbed.ServiceYAML("shop/web", "{selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8080}]}"))
	start := func(version string) (*testbed.Backend, *corev1.Pod) {
		backend := testbed.StartBackend(t, "shop/web:"+version)
		pod := testbed.NewPod("shop", "web-"+version, map[string]string{"app": "web", "version": version})
		return backend, kube.CreatePod(t, pod, backend.Addr.Addr())
	}
	v1, pod1 := start("v1")
	v2, pod2 := start("v2")
	kube.CreateSlice(t, "shop/web", "http", v1.Addr.Port(), pod1, pod2)
	route := func(revision string) {
		kube.Apply(t, testbed.RouteSetYAML("shop/web",
			"routes: [{matches: [{path: {exact: /gone}}], respond: {status: 410}}, {to: [{revision: "+revision+"}]}]"))
	}
	route("v1")

	web := site{Proxy: testbed.ServeKube(t, kube.Kubeconfig).Proxy(t, "shop/front"), url: "http://web/"}
	assert.Equal(t, map[string]int{v1.Name: 20}, web.answerers(t, 20))
	clusterIP := kube.Kubectl(t, "-n", "shop", "get", "service", "web", "-o", "jsonpath={.spec.clusterIP}")
	assert.Equal(t, v1.Name, web.Get(t, "http://"+clusterIP+"/").Echo.Backend)

	load := web.StartLoad(t, web.url)
	route("v2")
	web.awaitOnly(t, v2)

	// The routes outlast the API server, and the watches resume when it is back.
	kube.Stop()
	load.AwaitMore(t, 50)
	assert.Empty(t, load.Stop().Failed)
	kube.Start(t)
	route("v1")
	web.awaitOnly(t, v1)

	// A Pod's label decides its revision.
	kube.Kubectl(t, "-n", "shop", "label", "--overwrite", "pod", pod2.Name, "version=v1")
	kube.Kubectl(t, "-n", "shop", "label", "--overwrite", "pod", pod1.Name, "version=old")
	web.awaitOnly(t, v2)

	assert.Equal(t, http.StatusGone, web.Get(t, web.url+"gone").Status)
	kube.Kubectl(t, "-n", "shop", "delete", "routeset", "web")
	web.AwaitBackend(t, web.url+"gone", v1)
}
