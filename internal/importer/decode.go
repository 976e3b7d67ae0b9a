package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	kjson "sigs.k8s.io/json"

	"github.com/routeset/xds/pkg/manifest"
)

// decode gives the typed value and the JSON of a document, or reports why there is none.
func decode[T any](s *source, doc *manifest.Document) (*T, []byte) {
	data, err := doc.JSON()
	if err != nil {
		s.root.reject(codeInvalid, err.Error(), objectLost, "correct the document")
		return nil, nil
	}
	value := new(T)
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, value); err != nil {
		rejectValue[T](parse(s, data), err)
		return nil, nil
	}
	return value, data
}

// decodeField gives the typed value of one field, or reports why there is none.
func decodeField[T any](f *field) *T {
	value := new(T)
	if err := convertValue(f.value, value); err != nil {
		rejectValue[T](f, err)
		return nil
	}
	return value
}

func convertValue[T any](value any, into *T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return kjson.UnmarshalCaseSensitivePreserveInts(data, into)
}

func rejectValue[T any](f *field, err error) {
	culprit[T](f, f).reject(codeInvalid, fmt.Sprintf("the value cannot be read (%v)", err), objectLost, "correct the value")
}

func parse(s *source, data []byte) *field {
	var tree any
	_ = kjson.UnmarshalCaseSensitivePreserveInts(data, &tree) // A document that is not JSON has no fields to point at.
	root := newField(s, nil, "", tree)
	root.seen = true
	return root
}

// culprit finds the field that a T cannot hold, which Istio's decoder does not name, by decoding one branch at a time.
// The T is that of top, and the search starts at f.
func culprit[T any](top, f *field) *field {
	fails := func(f *field, value any) bool {
		for ; f != top; f = f.parent {
			if f.parent.members != nil {
				value = map[string]any{f.step[1:]: value}
			} else {
				value = []any{value}
			}
		}
		return convertValue(value, new(T)) != nil
	}
	children := f.items
	if f.members != nil {
		if fails(f, map[string]any{}) {
			return f
		}
		for _, key := range slices.Sorted(maps.Keys(f.members)) {
			children = append(children, f.members[key])
		}
	} else if fails(f, []any{}) {
		return f
	}
	for _, child := range children {
		if fails(child, child.value) {
			return culprit[T](top, child)
		}
	}
	return f
}
