package cache

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protojson"
	"sigs.k8s.io/yaml"

	"github.com/routeset/xds/pkg/parallel"
)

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

// WriteYAML writes one mapping with a list for each kind.
func (d *Dump) WriteYAML(to io.Writer) error {
	w := bufio.NewWriter(to)
	for _, section := range d.Sections() {
		if len(section.Resources) == 0 {
			w.WriteString(section.Name + ": []\n")
			continue
		}
		w.WriteString(section.Name + ":\n")
		err := parallel.Stream(section.Resources, func(r *Resource) ([]byte, error) {
			text, err := r.JSON()
			if err != nil {
				return nil, err
			}
			return yaml.JSONToYAML(slices.Concat([]byte("["), text, []byte("]")))
		}, func(text []byte) { w.Write(text) })
		if err != nil {
			return err
		}
	}
	return w.Flush()
}
