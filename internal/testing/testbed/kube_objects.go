package testbed

import (
	"context"
	"net/netip"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CreateNamespace creates a namespace with the default ServiceAccount that its Pods need.
func (k *Kube) CreateNamespace(t T, name string) {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := k.Client.CoreV1().Namespaces().Create(context.Background(), namespace, metav1.CreateOptions{})
	require.NoError(t, err)
	k.CreateServiceAccount(t, name, "default")
}

// CreateServiceAccount creates a ServiceAccount with no rights.
func (k *Kube) CreateServiceAccount(t T, namespace, name string) {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}
	_, err := k.Client.CoreV1().ServiceAccounts(namespace).Create(context.Background(), account, metav1.CreateOptions{})
	require.NoError(t, err)
}

// Token returns a token of a ServiceAccount. The spec may name audiences and a Pod to bind it to.
func (k *Kube) Token(t T, namespace, account string, spec authenticationv1.TokenRequestSpec) string {
	t.Helper()
	granted, err := k.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(context.Background(), account, &authenticationv1.TokenRequest{Spec: spec}, metav1.CreateOptions{})
	require.NoError(t, err)
	return granted.Status.Token
}

// KubeconfigFor returns the path of a kubeconfig that acts as a ServiceAccount.
func (k *Kube) KubeconfigFor(t T, namespace, account string) string {
	t.Helper()
	return k.writeKubeconfig(t, k.Config.Host, k.Token(t, namespace, account, authenticationv1.TokenRequestSpec{}))
}

// NewPod returns the smallest Pod that the API server takes, for [Kube.CreatePod].
func NewPod(namespace, name string, labels map[string]string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: labels},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
	}
}

// CreatePod creates a Pod and reports it running and ready at ip, as a kubelet would.
func (k *Kube) CreatePod(t T, pod *corev1.Pod, ip netip.Addr) *corev1.Pod {
	t.Helper()
	pods := k.Client.CoreV1().Pods(pod.Namespace)
	pod, err := pods.Create(context.Background(), pod, metav1.CreateOptions{})
	require.NoError(t, err)
	pod.Status.Phase = corev1.PodRunning
	pod.Status.PodIP, pod.Status.PodIPs = ip.String(), []corev1.PodIP{{IP: ip.String()}}
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	pod, err = pods.UpdateStatus(context.Background(), pod, metav1.UpdateOptions{})
	require.NoError(t, err)
	return pod
}

// CreateSlice lists IPv4 Pods as ready endpoints for one port of the Service NAMESPACE/NAME, as the controller would.
func (k *Kube) CreateSlice(t T, service, portName string, port uint16, pods ...*corev1.Pod) *discoveryv1.EndpointSlice {
	t.Helper()
	w := parseWorkload(service)
	slice := &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{GenerateName: w.service + "-", Labels: map[string]string{discoveryv1.LabelServiceName: w.service}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: &portName, Port: new(int32(port))}},
	}
	for _, pod := range pods {
		slice.Endpoints = append(slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{pod.Status.PodIP},
			Conditions: discoveryv1.EndpointConditions{Ready: new(true)},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		})
	}
	slice, err := k.Client.DiscoveryV1().EndpointSlices(w.namespace).Create(context.Background(), slice, metav1.CreateOptions{})
	require.NoError(t, err)
	return slice
}
