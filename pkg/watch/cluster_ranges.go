package watch

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ServiceRanges lists the ranges from which the cluster gives out cluster IPs, in order. It needs Kubernetes 1.33.
func (c Cluster) ServiceRanges(ctx context.Context) ([]netip.Prefix, error) {
	api, err := c.connect(10 * time.Second)
	if err != nil {
		return nil, err
	}
	body, err := api.clients[corev1.SchemeGroupVersion].Get().AbsPath("/apis/networking.k8s.io/v1/servicecidrs").
		SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("listing servicecidrs.networking.k8s.io: %w", err)
	}
	var list struct {
		Items []struct {
			Spec struct{ CIDRs []netip.Prefix }
		}
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("reading servicecidrs.networking.k8s.io: %w", err)
	}
	var ranges []netip.Prefix
	for _, item := range list.Items {
		ranges = append(ranges, item.Spec.CIDRs...)
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return slices.Compact(ranges), nil
}
