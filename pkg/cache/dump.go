package cache

import (
	"maps"
	"slices"
	"strings"

	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/parallel"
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
	return []Section{{"listeners", d.Listeners}, {"routes", d.Routes}, {"virtualHosts", d.VirtualHosts}, {"clusters", d.Clusters}, {"endpoints", d.Endpoints}}
}

// Dump gathers a proxy's resources for some of the snapshot's hosts.
func (s *Snapshot) Dump(p *translate.Proxy, hosts []*Host) *Dump {
	d := &Dump{}
	clusters := map[string]*Resource{}
	for _, b := range parallel.Map(hosts, func(h *Host) *Bundle { return h.For(p) }) {
		d.VirtualHosts = append(d.VirtualHosts, b.VirtualHosts...)
		for _, c := range b.Clusters {
			clusters[c.Name] = c
		}
	}
	slices.SortFunc(d.VirtualHosts, func(a, b *Resource) int { return strings.Compare(a.Name, b.Name) })
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		d.Clusters = append(d.Clusters, clusters[name])
		if backend, err := translate.ParseClusterName(name); err == nil && backend.DNS == "" {
			d.Endpoints = append(d.Endpoints, s.Assignment(name, p.Caller).Resource)
		}
	}
	if p.Role != node.GRPC {
		frame := s.Frame(p.Profile)
		d.Listeners, d.Routes = frame.Listeners, []*Resource{frame.Table}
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
