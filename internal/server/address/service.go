package address

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/routeset/xds/internal/kube"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

var errForeign = errors.New("the Service is someone else's")

// write creates a Service, changes its ports or, given none, deletes it.
// It judges the Service as it is now, and writes only to that version.
func (k *Keeper) write(ctx context.Context, id mesh.ID, ports []uint16, exists bool) error {
	ctx, cancel := context.WithTimeout(ctx, kube.WriteTimeout)
	defer cancel()
	services := k.clients.Core.Services(id.Namespace)
	if !exists {
		s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
			Namespace: id.Namespace, Name: id.Name, Labels: map[string]string{mesh.AddressLabel: "true"},
		}}
		setPorts(s, ports)
		_, err := services.Create(ctx, s, metav1.CreateOptions{FieldManager: kube.FieldManager})
		return err
	}

	// A list, unlike a get, takes no more permission than watching does.
	named := metav1.ListOptions{FieldSelector: "metadata.name=" + id.Name}
	found, err := services.List(ctx, named)
	if err != nil || len(found.Items) == 0 {
		return err
	}
	s := &found.Items[0]
	if !isOurs(s) {
		return errForeign
	}
	if len(ports) > 0 {
		setPorts(s, ports)
		_, err := services.Update(ctx, s, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		return err
	}

	// A new leader may have seen the Service and not yet its RouteSet.
	routeSets, err := k.clients.Metadata.Resource(object.RouteSet.Type().GroupVersionResource()).Namespace(id.Namespace).List(ctx, named)
	if err != nil || len(routeSets.Items) > 0 {
		return err
	}
	return services.Delete(ctx, s.Name, kube.IfUnchanged(s))
}

func setPorts(s *corev1.Service, ports []uint16) {
	s.Spec.Ports = addressPorts(ports)
	id := mesh.ID{Namespace: s.Namespace, Name: s.Name}
	metav1.SetMetaDataAnnotation(&s.ObjectMeta, corev1.LastAppliedConfigAnnotation, lastApplied(id, ports))
}

// isOurs reports whether xds made a Service and nobody else has applied it or set any of its spec.
func isOurs(s *corev1.Service) bool {
	made := false
	for _, entry := range s.ManagedFields {
		var fields struct {
			Spec json.RawMessage `json:"f:spec"`
		}
		if entry.Manager == kube.FieldManager {
			made = true
		} else if entry.FieldsV1 != nil && (json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil || fields.Spec != nil) {
			return false
		}
	}
	id := mesh.ID{Namespace: s.Namespace, Name: s.Name}
	return made && mesh.IsAddressOnly(s) && s.Annotations[corev1.LastAppliedConfigAnnotation] == lastApplied(id, servicePorts(s))
}

// lastApplied tells kubectl that the label and the ports came from an earlier apply.
// So when users apply their own Service, kubectl removes both, and the Service is theirs.
func lastApplied(id mesh.ID, ports []uint16) string {
	// The text is compared with what earlier versions wrote, so it does not follow a library's types.
	entries := make([]string, len(ports))
	for i, p := range addressPorts(ports) {
		entries[i] = fmt.Sprintf(`{"name":%q,"port":%d,"targetPort":%[2]d}`, p.Name, p.Port)
	}
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Service","metadata":{"labels":{%q:"true"},"name":%q,"namespace":%q},"spec":{"ports":[%s]}}`,
		mesh.AddressLabel, id.Name, id.Namespace, strings.Join(entries, ","))
}

func addressPorts(numbers []uint16) []corev1.ServicePort {
	ports := make([]corev1.ServicePort, len(numbers))
	for i, n := range numbers {
		ports[i] = corev1.ServicePort{
			Name:       "http-" + strconv.Itoa(int(n)),
			Protocol:   corev1.ProtocolTCP,
			Port:       int32(n),
			TargetPort: intstr.FromInt32(int32(n)),
		}
	}
	return ports
}

func servicePorts(s *corev1.Service) []uint16 {
	numbers := make([]uint16, len(s.Spec.Ports))
	for i, p := range s.Spec.Ports {
		numbers[i] = uint16(p.Port)
	}
	return numbers
}
