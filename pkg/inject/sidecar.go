package inject

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/routeset/xds/pkg/capture"
	"github.com/routeset/xds/pkg/node"
)

// What the injected containers and the commands that they run agree on.
const (
	// Dir is shared by the injected containers and by no other.
	Dir = "/var/run/xds/proxy"
	// BootstrapFile, in Dir, is what Envoy starts from.
	BootstrapFile = "envoy.json"
	// ReadyPort answers the kubelet's probes at the pod's address.
	ReadyPort = 15021

	// The environment of `xds inject setup`.
	CAVariable     = "XDS_CA"
	PodIPVariable  = "POD_IP"
	HostIPVariable = "HOST_IP"
)

const (
	setupContainer, proxyContainer, captureContainer = "xds-setup", "xds-proxy", "xds-capture"
	dirVolume, tokenVolume                           = "xds-proxy", "xds-token"
	tokenDir                                         = "/var/run/xds/token"
	tokenAudience                                    = "xds"

	// proxyGID differs from every uid that the proxy may get. A manifest does not show its image's
	// user, so only this pair is exempt from capture: an image with the proxy's uid is still captured.
	proxyGID = capture.DefaultUID - 1
)

var (
	containerNames = []string{setupContainer, proxyContainer, captureContainer}
	volumeNames    = []string{dirVolume, tokenVolume}
	proxyPorts     = []int32{int32(node.DefaultListen.Port()), capture.DefaultPort, ReadyPort}
	setupCommand   = []string{"inject", "setup"}
)

// sidecar is one pod's.
type sidecar struct {
	Config
	settings
	workload string
	uid      int64
}

// freeUID is a user for the proxy that none of the pod's own containers asks for.
func freeUID(spec corev1.PodSpec, injected []int) int64 {
	taken := map[int64]bool{}
	if c := spec.SecurityContext; c != nil && c.RunAsUser != nil {
		taken[*c.RunAsUser] = true
	}
	for _, container := range ownContainers(spec, injected) {
		if c := container.SecurityContext; c != nil && c.RunAsUser != nil {
			taken[*c.RunAsUser] = true
		}
	}
	uid := int64(capture.DefaultUID)
	for taken[uid] {
		uid++
	}
	return uid
}

// containers run in this order, each once the one before has ended or passed its startup probe.
// So redirection starts only when Envoy has its configuration, and the application only after that.
func (s sidecar) containers() []any { return []any{s.setup(), s.proxy(), s.capture()} }

func (s sidecar) setup() corev1.Container {
	c := s.container(setupContainer, s.Image, "xds")
	c.Args = slices.Concat(setupCommand, []string{"--dir=" + Dir, "--server=" + s.Server})
	if s.failOpen {
		c.Args = append(c.Args, "--fail-open")
	}
	c.Args = append(c.Args, "--", "--workload=$(POD_NAMESPACE)/"+s.workload, "--node-id=$(POD_NAME).$(POD_NAMESPACE)",
		"--hosts="+s.hosts.String(), "--access-log="+s.accessLog.String())
	c.Env = []corev1.EnvVar{
		podField("POD_NAME", "metadata.name"), podField("POD_NAMESPACE", "metadata.namespace"),
		podField(PodIPVariable, "status.podIP"), podField(HostIPVariable, "status.hostIP"),
	}
	if s.Plaintext {
		return c
	}
	ca := corev1.EnvVar{Name: CAVariable, Value: string(s.CA)}
	if ca.Value == "" {
		ca.ValueFrom = &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: CAConfigMap}, Key: CAKey,
		}}
	}
	c.Env, c.Args = append(c.Env, ca), append(c.Args, "--token="+tokenDir+"/token")
	return c
}

// proxy has no preStop hook. It carries only the pod's outgoing traffic, and the kubelet stops it after the pod's other containers.
func (s sidecar) proxy() corev1.Container {
	c := s.container(proxyContainer, s.EnvoyImage, "envoy")
	c.Args = []string{"--config-path", Dir + "/" + BootstrapFile, "--concurrency", strconv.Itoa(s.workers), "--disable-hot-restart", "--log-level", "warn", "--file-flush-interval-msec", "1000"}
	c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
	ready := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(ReadyPort)}}
	c.StartupProbe = &corev1.Probe{ProbeHandler: ready, PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 600}
	c.ReadinessProbe = &corev1.Probe{ProbeHandler: ready, PeriodSeconds: 10, TimeoutSeconds: 3, FailureThreshold: 3}
	if !s.Plaintext {
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: tokenVolume, MountPath: tokenDir, ReadOnly: true})
	}
	return c
}

func (s sidecar) capture() corev1.Container {
	c := s.container(captureContainer, s.Image, "xds")
	c.Args = []string{"inject", "capture", "--dir=" + Dir, "--proxy-uid=" + strconv.FormatInt(s.uid, 10), "--proxy-gid=" + strconv.Itoa(proxyGID)}
	if len(s.excludePorts) > 0 {
		c.Args = append(c.Args, "--exclude-ports="+s.excludePorts.String())
	}
	if len(s.excludeCIDRs) > 0 {
		c.Args = append(c.Args, "--exclude-cidrs="+s.excludeCIDRs.String())
	}
	// Legacy iptables takes a lock file and a raw socket.
	c.Env = []corev1.EnvVar{{Name: "XTABLES_LOCKFILE", Value: Dir + "/xtables.lock"}}
	security := c.SecurityContext
	security.Capabilities.Add = []corev1.Capability{"NET_ADMIN", "NET_RAW"}
	security.RunAsUser, security.RunAsGroup, security.RunAsNonRoot = new(int64(0)), new(int64(0)), new(false)
	return c
}

func (s sidecar) container(name, image, program string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: []string{program}, Resources: s.resources,
		VolumeMounts:             []corev1.VolumeMount{{Name: dirVolume, MountPath: Dir}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			RunAsUser: &s.uid, RunAsGroup: new(int64(proxyGID)), RunAsNonRoot: new(true),
			ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}

func podField(name, path string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: path}}}
}

func (s sidecar) volumes() []any {
	// The cluster autoscaler does not evict a pod with an emptyDir on disk.
	dir := corev1.Volume{Name: dirVolume, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}}
	if s.Plaintext {
		return []any{dir}
	}
	token := &corev1.ServiceAccountTokenProjection{Audience: tokenAudience, Path: "token"}
	return []any{dir, corev1.Volume{Name: tokenVolume, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{ServiceAccountToken: token}}},
	}}}
}
