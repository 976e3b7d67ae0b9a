package inject

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// CheckFlags checks Server and EnvoyImage. Its error names the flag that set the field, which starts with prefix.
func (c Config) CheckFlags(prefix string) error {
	host, port, err := net.SplitHostPort(c.Server)
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || number == 0 {
		return fmt.Errorf("--%sserver %q is not HOST:PORT", prefix, c.Server)
	}
	if c.EnvoyImage == "" {
		return fmt.Errorf("--%senvoy-image must not be empty", prefix)
	}
	return nil
}

// ServerService returns the Service that Server names.
func (c Config) ServerService() (types.NamespacedName, error) {
	host, _, err := net.SplitHostPort(c.Server)
	if err != nil {
		return types.NamespacedName{}, err
	}
	labels := strings.Split(host, ".")
	if len(labels) < 2 || len(labels) > 2 && labels[2] != "svc" {
		return types.NamespacedName{}, fmt.Errorf("the server %s is not SERVICE.NAMESPACE.svc", host)
	}
	return types.NamespacedName{Name: labels[0], Namespace: labels[1]}, nil
}

// ClusterIP returns the address of a Service. That of a headless Service is not valid.
func ClusterIP(ctx context.Context, client corev1client.ServicesGetter, name types.NamespacedName) (netip.Addr, error) {
	service, err := client.Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return netip.Addr{}, err
	}
	ip, _ := netip.ParseAddr(service.Spec.ClusterIP) // It may be "None".
	return ip, nil
}

// AbsoluteName completes SERVICE.NAMESPACE.svc with the cluster domain that a pod's resolv.conf searches.
// The result takes one query, whatever ndots is. Any other host is returned as it is.
func AbsoluteName(host, resolvConf string) string {
	if !strings.HasSuffix(host, ".svc") {
		return host
	}
	for line := range strings.Lines(resolvConf) {
		domains, isSearch := strings.CutPrefix(line, "search")
		if !isSearch {
			continue
		}
		// The kubelet lists NAMESPACE.svc.DOMAIN first, and a namespace may be called svc.
		fields := strings.Fields(domains)
		if len(fields) > 1 && strings.HasPrefix(fields[1], "svc.") {
			return host + strings.TrimSuffix(strings.TrimPrefix(fields[1], "svc"), ".") + "."
		}
	}
	return host
}
