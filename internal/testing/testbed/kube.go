package testbed

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// The ranges from which the API server gives out cluster IPs. Nothing answers on them.
const (
	ServiceRange     = "10.96.0.0/16"
	ServiceRangeIPv6 = "fd00:96::/112"
)

// KubeOptions say how to start an API server.
type KubeOptions struct {
	// DualStack adds [ServiceRangeIPv6].
	DualStack bool
	// NoCRDs leaves out the CRDs of charts/xds/crds.
	NoCRDs bool
	// Flags are further flags for kube-apiserver.
	Flags []string
}

// Kube is a kube-apiserver with its etcd. RBAC is on and service-account tokens work.
// There is no kubelet and no controller: nothing runs Pods, fills EndpointSlices or collects garbage.
type Kube struct {
	// Config, Client and the file Kubeconfig are a cluster administrator's. The first two have no rate limit.
	Config     *rest.Config
	Client     kubernetes.Interface
	Kubeconfig string
	// APIServer is the present process.
	APIServer *Process

	dir   string
	flags []string
}

// StartKube starts an API server with the project's CRDs. That takes seconds, so share one among subtests.
func StartKube(t T) *Kube {
	t.Helper()
	return StartKubeWith(t, KubeOptions{})
}

// StartKubeWith is [StartKube] with options.
func StartKubeWith(t T, opts KubeOptions) *Kube {
	t.Helper()
	k := &Kube{dir: t.TempDir()}
	addr, token := FreeAddr(t), rand.Text()
	host, port, err := net.SplitHostPort(addr)
	require.NoError(t, err)
	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey(host, nil, nil)
	require.NoError(t, err)
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	require.NoError(t, err)
	signingKeyFile := k.writeFile(t, "signing.key", signingKey)
	ranges := ServiceRange
	if opts.DualStack {
		ranges += "," + ServiceRangeIPv6
	}
	k.flags = append([]string{
		"--etcd-servers=" + startEtcd(t),
		"--bind-address=" + host,
		"--secure-port=" + port,
		"--tls-cert-file=" + k.writeFile(t, "serving.crt", servingCert),
		"--tls-private-key-file=" + k.writeFile(t, "serving.key", servingKey),
		"--token-auth-file=" + k.writeFile(t, "tokens.csv", []byte(token+",admin,admin,system:masters\n")),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",
		"--service-account-key-file=" + signingKeyFile,
		"--service-account-signing-key-file=" + signingKeyFile,
		"--service-cluster-ip-range=" + ranges,
		"--allow-privileged",
		// Without these two it needs a default route.
		"--advertise-address=" + host,
		"--endpoint-reconciler-type=none",
	}, opts.Flags...)

	k.Config = &rest.Config{Host: "https://" + addr, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: servingCert}, QPS: -1}
	k.Kubeconfig = k.writeKubeconfig(t, k.Config.Host, token)
	k.Client, err = kubernetes.NewForConfig(k.Config)
	require.NoError(t, err)
	k.Start(t)
	if !opts.NoCRDs {
		k.Kubectl(t, "create", "--validate=false", "-f", RepoPath(t, "charts/xds/crds"))
		Eventually(t, func() error {
			// This fails rather than waits while a CRD has no conditions yet.
			_, err := Output(k.Command(t, Kubectl, "wait", "--for=condition=Established", "crd", "--all"))
			return err
		})
	}
	return k
}

func startEtcd(t T) string {
	t.Helper()
	addr, peer := FreeAddr(t), "http://"+FreeAddr(t)
	url := "http://" + addr
	etcd := StartProcess(t, exec.Command(Etcd.Path(t), "--data-dir", t.TempDir(), "--unsafe-no-fsync", "--log-level", "error",
		"--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	etcd.Await(t, NewClient(t, addr).answers("/health"))
	return url
}

// Stop kills the API server. Its etcd keeps running.
func (k *Kube) Stop() { k.APIServer.Kill() }

// Start starts the API server again after [Kube.Stop], with the same address and data.
func (k *Kube) Start(t T) {
	t.Helper()
	k.APIServer = StartProcess(t, exec.Command(KubeAPIServer.Path(t), k.flags...))
	k.APIServer.Await(t, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), Patience)
		defer cancel()
		return k.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

// Command returns a command for [Kubectl] or [Helm] that acts on this cluster. Run it with [Output] to see it fail.
func (k *Kube) Command(t T, tool Tool, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(tool.Path(t), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+k.Kubeconfig, "KUBECACHEDIR="+filepath.Join(k.dir, "cache"), "HOME="+k.dir)
	return cmd
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func (k *Kube) Kubectl(t T, args ...string) string {
	t.Helper()
	return Exec(t, k.Command(t, Kubectl, args...))
}

// Helm runs helm, which must succeed, and returns its stdout.
func (k *Kube) Helm(t T, args ...string) string {
	t.Helper()
	return Exec(t, k.Command(t, Helm, args...))
}

// Apply runs `kubectl apply` on yaml, which must succeed.
func (k *Kube) Apply(t T, yaml string) {
	t.Helper()
	require.NoError(t, k.TryApply(t, yaml))
}

// TryApply runs `kubectl apply` on yaml. The error holds the API server's refusal.
func (k *Kube) TryApply(t T, yaml string, flags ...string) error {
	t.Helper()
	cmd := k.Command(t, Kubectl, append([]string{"apply", "-f", "-"}, flags...)...)
	cmd.Stdin = strings.NewReader(yaml)
	_, err := Output(cmd)
	return err
}

// Link returns a link to the API server, and the path of an administrator's kubeconfig that goes through it.
func (k *Kube) Link(t T) (link *Link, kubeconfig string) {
	t.Helper()
	link = NewLink(t, strings.TrimPrefix(k.Config.Host, "https://"))
	return link, k.writeKubeconfig(t, "https://"+link.Addr, k.Config.BearerToken)
}

func (k *Kube) writeKubeconfig(t T, server, token string) string {
	t.Helper()
	const name = "testbed"
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: server, CertificateAuthorityData: k.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path))
	return path
}

func (k *Kube) writeFile(t T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(k.dir, name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
