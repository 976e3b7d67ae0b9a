package mesh

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// revisionClaim finds the Rio revision that the host's name stands for, and reports those that lose the name.
func (b *builder) revisionClaim(taken bool) (claim Destination, found bool) {
	h := b.host
	for i := range len(h.Name) {
		if h.Name[i] != '-' {
			continue
		}
		id, revision := ID{h.Namespace, h.Name[:i]}, h.Name[i+1:]
		o := b.compiler.object(object.RioService, id)
		if o == nil {
			continue
		}
		if _, declared := o.Value.(*v1beta1.Service).Spec.Revisions[revision]; !declared {
			continue
		}
		if !taken && !found {
			claim, found = Destination{Service: id, Revision: revision}, true
			continue
		}
		b.report(o, v1beta1.Problem{
			Code: "name-claimed", Field: "spec.revisions[" + revision + "]",
			Cause: fmt.Sprintf("the host %s already belongs to another object, so it does not lead to this revision", h.Name),
			Fix:   "rename the revision or the other object",
		})
	}
	return claim, found
}

func (b *builder) claimAddresses() {
	o := b.compiler.object(object.Service, b.host.ID)
	if o == nil {
		return
	}
	for _, address := range clusterIPs(o.Value.(*corev1.Service)) {
		first, _ := owner(b.compiler.addressClaims, address)
		if first == b.host.ID {
			b.host.Addresses = append(b.host.Addresses, address)
			continue
		}
		b.report(o, v1beta1.Problem{
			Code: "name-claimed", Field: "spec.clusterIP",
			Cause: fmt.Sprintf("the cluster IP %s already belongs to Service %s", address, first),
			Fix:   "give each Service its own address",
		})
	}
}
