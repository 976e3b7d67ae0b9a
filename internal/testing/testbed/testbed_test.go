package testbed_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestMain(m *testing.M) {
	testbed.Isolate()
	m.Run()
}

func TestIsolateLeavesOnlyLoopback(t *testing.T) {
	devices, err := net.Interfaces()
	require.NoError(t, err)
	for _, device := range devices {
		assert.Equal(t, device.Name == "lo", device.Flags&net.FlagUp != 0, device.Name)
	}
}

func TestBackend(t *testing.T) {
	backend := testbed.StartBackend(t, "shop/web")
	client := testbed.NewClient(t, backend.Addr.String())

	for _, target := range []string{"/a/../%41|b?q=%zz", "//x"} {
		assert.Equal(t, target, client.Get(t, "http://web"+target).Echo.Path)
	}
	assert.Equal(t, "http://web/x", client.Request(t, testbed.Request{URL: "http://web/x", Absolute: true}).Echo.Path)

	reply := client.Request(t, testbed.Request{
		Method: "PUT", URL: "http://web/", Body: []byte("abc"), HTTP2: true, Header: []string{"x-echo-status: 418"},
	})
	assert.Equal(t, http.StatusTeapot, reply.Status)
	assert.Equal(t, "HTTP/2.0", reply.Echo.Proto)
	assert.EqualValues(t, 3, reply.Echo.Size)
	assert.Equal(t, []testbed.Echo{reply.Echo}, reply.Calls())

	for _, open := range []func(testbed.T, string, ...string) (testbed.Reply, io.ReadWriter){client.Socket, client.Stream} {
		reply, conn := open(t, "http://web/")
		assert.Equal(t, backend.Name, reply.Echo.Backend)
		testbed.Converse(t, conn)
	}
}

func TestLoadCountsFailures(t *testing.T) {
	backend := testbed.StartBackend(t, "shop/web")
	client := testbed.NewClient(t, backend.Addr.String())
	for _, status := range []string{"503", "hangup"} {
		load := client.StartLoad(t, "http://web/", "x-echo-status: "+status)
		load.AwaitMore(t, 5)
		result := load.Stop()
		assert.NotEmpty(t, result.Failed)
		assert.Empty(t, result.Answered)
	}
}

func TestRunReturnsFailuresAndStopsChildren(t *testing.T) {
	var child *testbed.Process
	err := testbed.Run(func(t testbed.T) {
		child = testbed.StartProcess(t, exec.Command("sleep", "600"))
		require.Fail(t, "on purpose")
	})
	require.ErrorContains(t, err, "on purpose")
	assert.True(t, child.Exited())
}

func TestMissingToolSaysHowToGetIt(t *testing.T) {
	t.Setenv("XDS_TOOLS", t.TempDir())
	_, err := testbed.Etcd.Find()
	require.ErrorContains(t, err, "make tools")
}

func TestRejectedUpdateFailsTheTest(t *testing.T) {
	dir, admin := t.TempDir(), testbed.FreeAddr(t)
	_, port, _ := strings.Cut(admin, ":")
	clusters, bootstrap := filepath.Join(dir, "clusters.yaml"), filepath.Join(dir, "bootstrap.yaml")
	require.NoError(t, os.WriteFile(clusters,
		[]byte(`resources: [{"@type": type.googleapis.com/envoy.config.cluster.v3.Cluster, name: bad, type: EDS}]`), 0o600))
	require.NoError(t, os.WriteFile(bootstrap, []byte(`
node: {id: a, cluster: a}
admin: {address: {socket_address: {address: 127.0.0.1, port_value: `+port+`}}}
dynamic_resources: {cds_config: {path_config_source: {path: `+clusters+`}}}`), 0o600))

	err := testbed.Run(func(t testbed.T) {
		testbed.StartProxy(t, testbed.ProxyOptions{Bootstrap: bootstrap, AdminAddr: admin})
	})
	require.ErrorContains(t, err, "Envoy rejected updates")
}

func TestKube(t *testing.T) {
	kube := testbed.StartKubeWith(t, testbed.KubeOptions{DualStack: true})
	kube.CreateNamespace(t, "shop")
	backend := testbed.StartBackend(t, "shop/web:v1")
	kube.Apply(t, testbed.MeshYAML(backend))
	pod := kube.CreatePod(t, testbed.NewPod("shop", "web-1", nil), backend.Addr.Addr())
	kube.CreateSlice(t, "shop/web", "http", backend.Addr.Port(), pod)

	token := kube.Token(t, "shop", "default", authenticationv1.TokenRequestSpec{})
	review, err := kube.Client.AuthenticationV1().TokenReviews().
		Create(t.Context(), &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "system:serviceaccount:shop:default", review.Status.User.Username)

	_, err = testbed.Output(kube.Command(t, testbed.Kubectl, "--kubeconfig", kube.KubeconfigFor(t, "shop", "default"), "get", "pods"))
	require.ErrorContains(t, err, "Forbidden")
	assert.JSONEq(t, "[]", kube.Helm(t, "list", "-o", "json"))

	kube.Stop()
	kube.Start(t)
	assert.Len(t, strings.Fields(kube.Kubectl(t, "-n", "shop", "get", "endpointslices", "-o", "name")), 2)
}
