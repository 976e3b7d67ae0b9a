package cache

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"

	"go.yaml.in/yaml/v2"
	"google.golang.org/protobuf/encoding/protojson"
	kjson "sigs.k8s.io/json"

	"github.com/routeset/xds/internal/parallel"
)

// looseJSON is the resource with Envoy's field names. Its white space varies on purpose.
func (r *Resource) looseJSON() ([]byte, error) {
	m, err := r.Message()
	if err != nil {
		return nil, err
	}
	return protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
}

// JSON is the resource as compact JSON with Envoy's field names.
func (r *Resource) JSON() ([]byte, error) {
	loose, err := r.looseJSON()
	if err != nil {
		return nil, err
	}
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
			text, err := r.looseJSON()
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
			// Reading the JSON as YAML, as JSONToYAML does, would take longer than all the rest.
			var value any
			text, err := r.looseJSON()
			if err == nil {
				err = kjson.UnmarshalCaseSensitivePreserveInts(text, &value)
			}
			if err != nil {
				return nil, err
			}
			return yaml.Marshal([]any{value})
		}, func(text []byte) { w.Write(text) })
		if err != nil {
			return err
		}
	}
	return w.Flush()
}
