package sidecar

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/internal/testbed"
)

// kubelet runs a stored Pod's containers as its spec says: with their commands, environment, volumes,
// users and capabilities, on a read-only root. The programs are this machine's, not the images'.
type kubelet struct {
	*pod
	spec *corev1.Pod
	// volumes holds each volume's folder.
	volumes map[string]string
	hosts   string
}

// newKubelet prepares a Pod of the namespace shop. Its /etc/hosts stands in for DNS.
func newKubelet(t *testing.T, kube *testbed.Kube, name string) *kubelet {
	t.Helper()
	spec, err := kube.Client.CoreV1().Pods("shop").Get(context.Background(), name, metav1.GetOptions{})
	require.NoError(t, err)
	k := &kubelet{pod: newPod(t), spec: spec, volumes: map[string]string{}, hosts: filepath.Join(sharedDir(t), "hosts")}
	require.NoError(t, os.WriteFile(k.hosts, []byte(serverIP+" xds.xds-system.svc\n"), 0o644))
	for _, volume := range spec.Spec.Volumes {
		dir := sharedDir(t)
		k.volumes[volume.Name] = dir
		if volume.Projected == nil {
			continue
		}
		projection := volume.Projected.Sources[0].ServiceAccountToken
		request := authenticationv1.TokenRequestSpec{
			Audiences:      slices.DeleteFunc([]string{projection.Audience}, func(a string) bool { return a == "" }),
			BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: name, UID: spec.UID},
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, projection.Path), []byte(kube.Token(t, "shop", spec.Spec.ServiceAccountName, request)), 0o644))
	}
	return k
}

// The injected containers, in the order in which they start.
const (
	setupStep = iota
	proxyStep
	captureStep
)

func (k *kubelet) container(t *testing.T, step int) *exec.Cmd {
	t.Helper()
	c := k.spec.Spec.InitContainers[step]
	fields := map[string]string{"metadata.name": k.spec.Name, "metadata.namespace": k.spec.Namespace, "status.podIP": k.ip, "status.hostIP": k.nodeIP}
	var env, references []string
	for _, v := range c.Env {
		if v.ValueFrom != nil {
			require.NotNil(t, v.ValueFrom.FieldRef, v.Name)
			v.Value = fields[v.ValueFrom.FieldRef.FieldPath]
		}
		env, references = append(env, v.Name+"="+v.Value), append(references, "$("+v.Name+")", v.Value)
	}

	mounts := []string{"mount --bind " + k.hosts + " /etc/hosts"}
	for _, m := range c.VolumeMounts {
		mounts = append(mounts, fmt.Sprintf("mkdir -p %[2]s; mount --bind -o %[3]s %[1]s %[2]s", k.volumes[m.Name], m.MountPath, map[bool]string{true: "ro", false: "rw"}[m.ReadOnly]))
	}
	security := c.SecurityContext
	require.True(t, *security.ReadOnlyRootFilesystem)
	mounts = append(mounts, "mount -o remount,bind,ro /", "mount -o remount,bind,ro /run", `exec "$@"`)
	capabilities := []string{"--bounding-set=-all"}
	for _, name := range security.Capabilities.Add {
		capabilities = append(capabilities, "+"+strings.ToLower(string(name)))
	}

	args := slices.Concat([]string{"unshare", "--mount", "sh", "-ec", strings.Join(mounts, "; "), "sh"},
		as(*security.RunAsUser, *security.RunAsGroup), []string{strings.Join(capabilities, ","), "--no-new-privs", "--pdeathsig=KILL"}, c.Command)
	for _, arg := range c.Args {
		args = append(args, strings.NewReplacer(references...).Replace(arg))
	}
	cmd := k.command(t, args...)
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

func (k *kubelet) probe() error {
	get := k.spec.Spec.InitContainers[proxyStep].StartupProbe.HTTPGet
	client := &http.Client{Timeout: testbed.Patience, Transport: &http.Transport{DisableKeepAlives: true}}
	_, err := fetch(client, fmt.Sprintf("http://%s:%d%s", k.ip, get.Port.IntVal, get.Path))
	return err
}

// startSidecar returns once the startup probe has passed.
func (k *kubelet) startSidecar(t *testing.T) *testbed.Process {
	t.Helper()
	require.Equal(t, new(corev1.ContainerRestartPolicyAlways), k.spec.Spec.InitContainers[proxyStep].RestartPolicy)
	proxy := testbed.StartProcess(t, k.container(t, proxyStep))
	proxy.Await(t, k.probe)
	return proxy
}

// start returns when the application could start.
func (k *kubelet) start(t *testing.T) (proxy *testbed.Process) {
	t.Helper()
	testbed.Exec(t, k.container(t, setupStep))
	proxy = k.startSidecar(t)
	testbed.Exec(t, k.container(t, captureStep))
	return proxy
}

func awaitLog(t *testing.T, process *testbed.Process, text string) {
	t.Helper()
	process.Await(t, func() error {
		if !strings.Contains(process.Log(), text) {
			return fmt.Errorf("its log lacks %q", text)
		}
		return nil
	})
}
