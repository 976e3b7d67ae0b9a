// Package shape reads the `check` tags of the API types. Validation in Go, the
// CRD schemas and the admission policy are all derived from what it reads, so
// they hold an object to the same rules.
//
// A tag is a format's name followed by options. The format applies to a scalar,
// to the strings of a list, to the keys of a map or to the length of a list of
// structs. On an embedded struct it replaces that struct's "value" formats.
// A struct may set at most one of its "exclusive" fields, and must set its
// "required" fields if it sets any.
package shape

import (
	"reflect"
	"slices"
	"strings"
)

// Field is a field that is checked, or that holds one.
type Field struct {
	// Key is the JSON key.
	Key   string
	Index []int
	Type  reflect.Type
	// Format is nil if the tag names none.
	Format              *Format
	Exclusive, Required bool
	// Struct is the struct that the field is, or is a list or map of.
	Struct *Struct
}

// Struct is a struct type with its embedded structs flattened.
type Struct struct {
	Type   reflect.Type
	Fields []Field
}

// Of reads a struct type. It panics on a tag that names no format.
func Of(t reflect.Type) *Struct {
	s := &Struct{Type: t}
	for sf := range t.Fields() {
		options := strings.Split(sf.Tag.Get("check"), ",")
		f := Field{
			Index:     sf.Index,
			Type:      sf.Type,
			Format:    Named(options[0]),
			Exclusive: slices.Contains(options[1:], "exclusive"),
			Required:  slices.Contains(options[1:], "required"),
		}
		f.Key, _, _ = strings.Cut(sf.Tag.Get("json"), ",")
		if elem := f.Elem(); elem.Kind() == reflect.Struct && elem.PkgPath() == t.PkgPath() {
			if inner := Of(elem); len(inner.Fields) > 0 {
				f.Struct = inner
			}
		}
		switch {
		case sf.Anonymous && f.Struct != nil:
			s.embed(f)
		case f.Struct != nil || f.Format != nil:
			s.Fields = append(s.Fields, f)
		}
	}
	return s
}

func (s *Struct) embed(outer Field) {
	for _, f := range outer.Struct.Fields {
		f.Index = slices.Concat(outer.Index, f.Index)
		if outer.Format != nil && f.Format == Named("value") {
			f.Format = outer.Format
		}
		s.Fields = append(s.Fields, f)
	}
}

// Exclusive lists the keys of which at most one may be set.
func (s *Struct) Exclusive() []string {
	var keys []string
	for _, f := range s.Fields {
		if f.Exclusive {
			keys = append(keys, f.Key)
		}
	}
	return keys
}

// Elem is the field's type, or what it points to or is a list or map of.
func (f *Field) Elem() reflect.Type {
	if k := f.Type.Kind(); k == reflect.Pointer || k == reflect.Slice || k == reflect.Map {
		return f.Type.Elem()
	}
	return f.Type
}

// MaxLen bounds the length of a list or map.
func (f *Field) MaxLen() int {
	if f.Type.Kind() == reflect.Slice && f.Struct != nil && f.Format != nil {
		return f.Format.Max
	}
	return MaxItems
}
