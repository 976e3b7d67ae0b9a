package status

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/api/v1beta1"
)

// fromStack puts a Stack's conditions, which are in Rio's format, in the shape of a RouteSet's.
func fromStack(s v1beta1.StackStatus) (status v1beta1.RouteSetStatus) {
	for _, c := range s.Conditions {
		at, _ := time.Parse(time.RFC3339, c.LastTransitionTime) // The format allows any text, which counts as no time.
		status.Conditions = append(status.Conditions, metav1.Condition{
			Type: c.Type, Status: metav1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message, LastTransitionTime: metav1.NewTime(at),
		})
	}
	return status
}

// toStack is the inverse of fromStack.
func toStack(s v1beta1.RouteSetStatus) (status v1beta1.StackStatus) {
	for _, c := range s.Conditions {
		converted := v1beta1.Condition{Type: c.Type, Status: corev1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message}
		if !c.LastTransitionTime.IsZero() {
			converted.LastTransitionTime = c.LastTransitionTime.UTC().Format(time.RFC3339)
		}
		status.Conditions = append(status.Conditions, converted)
	}
	return status
}
