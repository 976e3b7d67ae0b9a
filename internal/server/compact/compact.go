// Package compact makes text fit the bounded room of a Lease, a status or a line of a table.
package compact

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// JSON encodes a value of a type that cannot fail to encode. A result of Text at most doubles in it.
func JSON[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Text makes foreign text one printable line of at most limit bytes. It cuts from the middle, since Envoy gives its reason last.
func Text(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	if len(text) <= limit {
		return text
	}
	half := (limit - len("...")) / 2
	return strings.ToValidUTF8(text[:half]+"..."+text[len(text)-half:], "")
}

// List joins names, and says how many of total are left out.
func List(names []string, total int) string {
	if total > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
	}
	return strings.Join(names, ", ")
}
