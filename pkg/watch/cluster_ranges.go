package watch

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ServiceRanges lists the ranges from which the cluster gives out cluster IPs, in order. It needs Kubernetes 1.33.
func (c Cluster) ServiceRanges(ctx context.Context) ([]netip.Prefix, error) {
	api, err := c.connect(10 * time.Second)
	if err != nil {
		return nil, err
	}
	list, err := api.clients.Networking.ServiceCIDRs().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing servicecidrs.networking.k8s.io: %w", err)
	}
	var ranges []netip.Prefix
	for _, item := range list.Items {
		for _, cidr := range item.Spec.CIDRs {
			prefix, err := netip.ParsePrefix(cidr)
			if err != nil {
				return nil, fmt.Errorf("reading servicecidrs.networking.k8s.io: %w", err)
			}
			ranges = append(ranges, prefix)
		}
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return slices.Compact(ranges), nil
}
