package cache

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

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
	frame := s.Frame(p.Profile)
	d := &Dump{Listeners: frame.Listeners, Routes: []*Resource{frame.Table}}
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
	return d
}

// JSON is the resource as compact JSON with Envoy's field names.
func (r *Resource) JSON() ([]byte, error) {
	m, err := r.Message()
	if err != nil {
		return nil, err
	}
	loose, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
	if err != nil {
		return nil, err
	}
	// protojson varies its white space on purpose.
	var compact bytes.Buffer
	err = json.Compact(&compact, loose)
	return compact.Bytes(), err
}

// WriteJSON writes one indented object with a list for each kind.
func (d *Dump) WriteJSON(to io.Writer) error {
	w := bufio.NewWriter(to)
	for i, section := range d.Sections() {
		w.WriteString([]string{"{", ","}[min(i, 1)] + "\n  \"" + section.Name + "\": [")
		separator := ""
		err := parallel.Stream(section.Resources, func(r *Resource) ([]byte, error) {
			var indented bytes.Buffer
			text, err := r.JSON()
			if err == nil {
				err = json.Indent(&indented, text, "    ", "  ")
			}
			return indented.Bytes(), err
		}, func(text []byte) {
			w.WriteString(separator + "\n    ")
			w.Write(text)
			separator = ","
		})
		if err != nil {
			return err
		}
		w.WriteString("\n  ]")
	}
	w.WriteString("\n}\n")
	return w.Flush()
}
