//go:build node

package node

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/sidecar/inject"
	"github.com/routeset/xds/internal/testing/testbed"
)

// wouldInject asks the API server what it would do with a new pod.
func (c *cluster) wouldInject(ctx context.Context, namespace string) (bool, error) {
	probe := testbed.NewPod(namespace, "probe", nil)
	stored, err := c.Client.CoreV1().Pods(namespace).Create(ctx, probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err == nil && len(stored.Spec.InitContainers) > 0, err
}

func (c *cluster) awaitWebhook(t *testing.T, namespace string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		injected, err := c.wouldInject(t.Context(), namespace)
		if err == nil && !injected {
			return errors.New("the API server does not call the webhook yet")
		}
		return err
	})
}

func (c *cluster) injectionTurnsOn(t *testing.T) {
	c.meshNamespace(t, "early")
	upgrading, upgraded := context.WithCancel(t.Context())
	defer upgraded()
	var creating errgroup.Group
	creating.Go(func() error {
		for upgrading.Err() == nil {
			if _, err := c.wouldInject(t.Context(), "early"); err != nil {
				return err
			}
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	})
	c.upgrade(t, "injection.enabled=true")
	c.awaitWebhook(t, "early")
	upgraded()
	require.NoError(t, creating.Wait())
}

func (c *cluster) editorsHaveRouteSets(t *testing.T) {
	c.scratchNamespace(t, "team")
	for _, role := range []string{"admin", "edit", "view"} {
		c.Kubectl(t, "create", "-n", "team", "rolebinding", role, "--clusterrole="+role, "--user="+role)
	}
	routeSet := func(id string) string { return testbed.RouteSetYAML(id, "routes: [{to: [{service: web}]}]") }
	require.NoError(t, c.TryApply(t, routeSet("team/a"), "--as=admin"))
	require.NoError(t, c.TryApply(t, routeSet("team/b"), "--as=edit"))
	c.Kubectl(t, "get", "-n", "team", "routeset/b", "--as=view")
	require.ErrorContains(t, c.TryApply(t, routeSet("team/c"), "--as=view"), "forbidden")
	require.ErrorContains(t, c.TryApply(t, routeSet("shop/c"), "--as=edit"), "forbidden")
	patch := c.Command(t, testbed.Kubectl, "patch", "-n", "team", "routeset/b", "--as=edit", "--subresource=status", "--type=merge", "-p={}")
	_, err := testbed.Output(patch)
	require.ErrorContains(t, err, "forbidden")
	c.Kubectl(t, "delete", "-n", "team", "routesets", "--all", "--as=edit")
}

func (c *cluster) releaseReachesSidecars(t *testing.T) {
	// The kubelet asks the registry for a tag latest each time, so every pod must bring the secret.
	const image = testbed.PrivateRegistry + "/xds:latest"
	c.meshNamespace(t, "by-webhook")
	c.scratchNamespace(t, "by-command")
	for _, namespace := range []string{system, "by-webhook", "by-command"} {
		c.Kubectl(t, "create", "-n", namespace, "secret", "docker-registry", "mesh", "--docker-server="+testbed.PrivateRegistry,
			"--docker-username="+testbed.RegistryUser, "--docker-password="+testbed.RegistryPassword)
	}
	t.Cleanup(func() {
		c.Helm(t, "rollback", "xds", "-n", system)
		c.awaitOnlyNewServers(t)
	})
	c.upgrade(t, "image="+image, "imagePullSecrets[0].name=mesh", "injection.resources.limits.memory=300Mi")
	c.awaitOnlyNewServers(t)
	for _, namespace := range []string{"by-webhook", "by-command"} {
		c.Kubectl(t, "patch", "-n", namespace, "serviceaccount/default", "-p", `{"imagePullSecrets": [{"name": "own"}]}`)
	}
	c.Apply(t, podYAML("by-webhook/front", "", "")+c.xds(t, podYAML("by-command/front", "", ""), "inject", "-f", "-"))
	for _, id := range []string{"by-webhook/front", "by-command/front"} {
		p := c.awaitPod(t, id)
		assert.Equal(t, routed, p.call(t, webURL))
		assert.Equal(t, image, p.Spec.InitContainers[0].Image)
		assert.Equal(t, "300Mi", p.Spec.InitContainers[1].Resources.Limits.Memory().String())
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "mesh"}, {Name: "own"}}, p.Spec.ImagePullSecrets)
	}
}

// awaitOnlyNewServers waits out the replicas that are stopping, as the API server may still have a connection to one.
func (c *cluster) awaitOnlyNewServers(t *testing.T) {
	t.Helper()
	c.awaitRollout(t, "xds")
	testbed.Eventually(t, func() error {
		if slices.ContainsFunc(c.podsOf(t, "server"), func(p corev1.Pod) bool { return p.DeletionTimestamp != nil }) {
			return errors.New("an old replica still runs")
		}
		return nil
	})
}

func (c *cluster) uninstall(t *testing.T) {
	t.Helper()
	c.Helm(t, "uninstall", "xds", "-n", system)
	c.awaitNoPods(t, "server")
}

// metrics joins those of all replicas.
func (c *cluster) metrics(t *testing.T) string {
	var all strings.Builder
	for _, p := range c.podsOf(t, "server") {
		all.WriteString(testbed.NewClient(t, p.Status.PodIP+":18002").Get(t, "http://pod/metrics").Body)
	}
	return all.String()
}

func (c *cluster) reinstall(t *testing.T) {
	c.meshNamespace(t, "stays")
	front := c.runPod(t, "stays/front", "", "dnsPolicy: Default")
	status := func() string { return c.xds(t, "", "status") }

	t.Run("with the same CA, sidecars find the server again", func(t *testing.T) {
		c.uninstall(t)
		c.install(t, "injection.enabled=true")
		c.Apply(t, strings.Replace(webRouteSet, "{to: [{service: routed}]}", "{respond: {status: 200, body: changed}}", 1))
		front.awaitAnswer(t, "http://"+c.webIP, "changed")
		c.Apply(t, webRouteSet)
		front.awaitAnswer(t, "http://"+c.webIP, routed)
	})

	t.Run("with a new CA, stranded pods are named", func(t *testing.T) {
		early := c.xds(t, podYAML("unlabelled/late", "", ""), "inject", "-f", "-")
		c.uninstall(t)
		c.Kubectl(t, "delete", "-n", system, "secret/xds-tls", "configmap/xds-ca")
		c.install(t, "injection.enabled=true")
		c.awaitWebhook(t, "stays")
		c.runPod(t, "stays/new", "", "")
		c.scratchNamespace(t, "unlabelled")
		c.Apply(t, early)

		eventuallyHas(t, "stays/front", status)
		assert.Regexp(t, `(?m)^stays/front +disconnected$`, status())
		assert.NotContains(t, status(), "stays/new")
		assert.Contains(t, c.metrics(t), `xds_disconnected_sidecar_info{pod_name="front",pod_namespace="stays"} 1`)
		logs := c.Kubectl(t, "logs", "-n", system, "-l", "app.kubernetes.io/component=server", "--tail=-1")
		assert.Contains(t, logs, "stays/front")
		assert.Contains(t, logs, "it may trust another CA")

		// A new pod with the old CA never starts its application, and says why.
		eventuallyHas(t, "FailedPostStartHook", func() string { return c.Kubectl(t, "get", "events", "-n", "unlabelled") })
		eventuallyHas(t, "unlabelled/late", status)
		assert.NotNil(t, containerStatus(t, c.getPod(t, "unlabelled/late"), "app").State.Waiting)

		c.Kubectl(t, "delete", "-n", "stays", "pod/front", "--wait=false")
		c.Kubectl(t, "delete", "-n", "unlabelled", "pod/late", "--wait=false")
		eventuallyHas(t, "xds_disconnected_sidecars 0", func() string { return c.metrics(t) })
	})
}

// leave follows docs/install.md, and must come last.
func (c *cluster) leave(t *testing.T) {
	c.meshNamespace(t, "leaves")
	assert.Equal(t, routed, c.runPod(t, "leaves/before", "", "").call(t, webURL))
	c.Kubectl(t, "label", "namespace", "leaves", inject.Label+"-")
	c.Helm(t, "uninstall", "xds", "-n", system)
	c.Kubectl(t, "delete", "-f", testbed.RepoPath(t, "charts/xds/crds"))
	assert.Equal(t, direct, c.runPod(t, "leaves/after", "", "").call(t, webURL))
	left := c.Kubectl(t, "get", "clusterroles,clusterrolebindings,mutatingwebhookconfigurations,validatingadmissionpolicies")
	assert.NotRegexp(t, "xds|cattle", left)
}
