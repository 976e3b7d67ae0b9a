package status

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// addressRetry is the time between two tries to write a Service that the API server refused.
const addressRetry = 30 * time.Second

type addressState uint8

const (
	addressSettled addressState = iota
	addressUnderWay
	addressThrottled
)

// addressAttempt is the last try to give a Service some ports, or with none to delete it. A change to the Service ends it.
type addressAttempt struct {
	ports []uint16
	state addressState
	// retry is zero for a Service that is someone else's.
	retry   time.Time
	refusal string
}

func (a addressAttempt) warning(ref object.Ref) []diag.Diagnostic {
	if a.refusal == "" {
		return nil
	}
	return []diag.Diagnostic{{
		Level: diag.Warning, Code: "no-address", Object: ref, Field: "metadata.name",
		Cause: "the Service that gives this host its name in DNS cannot be written: " + a.refusal,
		Fix:   "remove that obstacle, or create a Service of this name yourself",
	}}
}

var errForeign = errors.New("the Service is someone else's")

// reconcileAddress keeps the Service of a RouteSet that is a host of its own. The host is nil if the RouteSet is gone.
func (w *writer) reconcileAddress(ctx context.Context, ref object.Ref, h *mesh.Host) addressState {
	id := mesh.IDOf(ref)
	have, exists := w.addresses[id]
	var want []uint16
	// A Rio Service that joins later brings no address, so the host keeps the one that it has.
	if h != nil && (exists || w.model.Service(id) == nil) {
		for _, port := range h.Ports {
			want = append(want, port.Number)
		}
	}
	if slices.Equal(have, want) || h != nil && want == nil {
		delete(w.addressing, id)
		return addressSettled
	}
	last, tried := w.addressing[id]
	if tried && slices.Equal(last.ports, want) && (last.retry.IsZero() || time.Now().Before(last.retry)) {
		if !last.retry.IsZero() {
			w.later[ref] = last.retry
		}
		return last.state
	}
	if !w.mayWrite(ref) {
		return addressThrottled
	}

	next := addressAttempt{ports: want, state: addressUnderWay, retry: time.Now().Add(retryTime)}
	switch err := w.replica.api.setAddress(ctx, id, want, exists); {
	case errors.Is(err, errForeign):
		next = addressAttempt{ports: want}
	case err == nil, lostRace(err):
	default:
		w.replica.trouble.note(ctx, writeAddress, err)
		// The API server's own failures, such as a full service range, may not pass either.
		if refusal, answered := errors.AsType[*apierrors.StatusError](err); answered {
			next = addressAttempt{ports: want, retry: time.Now().Add(addressRetry), refusal: refusal.Error()}
		}
	}
	w.addressing[id] = next
	if !next.retry.IsZero() {
		w.later[ref] = next.retry
	}
	return next.state
}

// setAddress creates a Service, changes its ports or, given none, deletes it.
// It judges the Service as it is now, and writes only to that version.
func (c *client) setAddress(ctx context.Context, id mesh.ID, ports []uint16, exists bool) error {
	s := &corev1.Service{ObjectMeta: metav1.ObjectMeta{
		Namespace: id.Namespace, Name: id.Name, Labels: map[string]string{mesh.AddressLabel: "true"},
	}}
	if exists {
		var found corev1.ServiceList
		if err := c.services.named(ctx, id.Namespace, id.Name).Into(&found); err != nil || len(found.Items) == 0 {
			return err
		}
		s = &found.Items[0]
		if !isOurs(s) {
			return errForeign
		}
	}
	if len(ports) > 0 {
		s.Spec.Ports = addressPorts(ports)
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, corev1.LastAppliedConfigAnnotation, lastApplied(id, ports))
		return c.services.save(ctx, s)
	}
	// A new leader may have seen the Service and not yet its RouteSet.
	text, err := c.routeSets.named(ctx, id.Namespace, id.Name).Raw()
	if err != nil {
		return err
	}
	var routeSets metav1.PartialObjectMetadataList
	if err := json.Unmarshal(text, &routeSets); err != nil || len(routeSets.Items) > 0 {
		return err
	}
	return c.services.remove(ctx, s)
}

// isOurs reports whether xds made a Service and nobody else has applied it or set any of its spec.
func isOurs(s *corev1.Service) bool {
	made := false
	for _, entry := range s.ManagedFields {
		var fields struct {
			Spec json.RawMessage `json:"f:spec"`
		}
		if entry.Manager == manager {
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
