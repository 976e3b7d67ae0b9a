package cache

import (
	"slices"
	"strings"

	"github.com/routeset/xds/internal/parallel"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/translate"
)

// Dump is the resources of one proxy, each kind in name order.
type Dump struct {
	Listeners, Routes, VirtualHosts, Clusters, Endpoints []*Resource
}

// Section is one kind of resource in a Dump.
type Section struct {
	Name      string
	Resources []*Resource
}

// Sections lists the kinds under their JSON names.
func (d *Dump) Sections() []Section {
	return []Section{
		{"listeners", d.Listeners}, {"routes", d.Routes}, {"virtualHosts", d.VirtualHosts},
		{"clusters", d.Clusters}, {"endpoints", d.Endpoints},
	}
}

// Dump gathers a proxy's resources for some of the snapshot's hosts.
func (s *Snapshot) Dump(p *translate.Proxy, hosts []*Host) *Dump {
	bundles := parallel.Map(hosts, func(h *Host) *Bundle { return h.For(p) })
	d := &Dump{Clusters: clustersOf(bundles)}
	for _, b := range bundles {
		d.VirtualHosts = append(d.VirtualHosts, b.VirtualHosts...)
	}
	slices.SortFunc(d.VirtualHosts, byName)
	for _, c := range d.Clusters {
		if HasAssignment(c.Name) {
			d.Endpoints = append(d.Endpoints, s.Assignment(c.Name, p.Caller).Resource)
		}
	}
	if p.Role != node.GRPC {
		fixed := s.Fixed(p.Profile)
		d.Routes = []*Resource{fixed.Table}
		d.Clusters = slices.SortedFunc(slices.Values(append(d.Clusters, fixed.Clusters...)), byName)
		if p.CapturePort != 0 && len(hosts) < s.HostCount() {
			d.Listeners = s.PartialListenerSet(p.Profile, Captured(slices.Values(hosts))).Listeners
		} else {
			d.Listeners = s.ListenerSet(p.Profile).Listeners
		}
		return d
	}
	d.Routes, d.VirtualHosts = d.VirtualHosts, nil
	for _, table := range d.Routes {
		d.Listeners = append(d.Listeners, s.GRPCListener(strings.TrimPrefix(table.Name, translate.TableName+"/"), p.Caller))
	}
	for i, c := range d.Clusters {
		d.Clusters[i] = s.GRPCCluster(c.Name)
	}
	return d
}
