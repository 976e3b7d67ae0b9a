package mesh

import (
	"slices"
	"strings"
)

// HeaderEdits are applied in the order of their fields.
type HeaderEdits struct {
	Remove   []string
	Set, Add []Header
}

// Header is a lower-case name and a plain-text value.
type Header struct{ Name, Value string }

// NewHeader drops the white space around a value. HTTP/2 peers refuse it, and HTTP/1.1 ones drop it.
func NewHeader(name, value string) Header {
	return Header{Name: strings.ToLower(name), Value: strings.Trim(value, " \t")}
}

// IsZero reports whether the edits change nothing.
func (edits HeaderEdits) IsZero() bool { return len(edits.Remove)+len(edits.Set)+len(edits.Add) == 0 }

// Then joins two sets of edits into one that does the first and then the second.
func (edits HeaderEdits) Then(second HeaderEdits) HeaderEdits {
	kept := func(headers []Header) []Header {
		return slices.DeleteFunc(slices.Clone(headers), func(h Header) bool {
			return slices.Contains(second.Remove, h.Name) || slices.ContainsFunc(second.Set, func(set Header) bool { return set.Name == h.Name })
		})
	}
	return HeaderEdits{
		Remove: slices.Concat(edits.Remove, second.Remove),
		Set:    slices.Concat(kept(edits.Set), second.Set),
		Add:    slices.Concat(kept(edits.Add), second.Add),
	}
}

// Edits are the header edits of one destination. They follow those of its rule.
type Edits struct{ Request, Response HeaderEdits }

// OrNil returns nil for edits that change nothing, which is how the model holds them.
func (e Edits) OrNil() *Edits {
	if e.Request.IsZero() && e.Response.IsZero() {
		return nil
	}
	return &e
}

// Equal compares edits, of which either may be nil.
func (e *Edits) Equal(o *Edits) bool { return equal(e, o) }

// EditsShares reports whether some share has header edits of its own.
func (r *Route) EditsShares() bool {
	return slices.ContainsFunc(r.Shares, func(s Share) bool { return s.Edits != nil })
}

// EditsWith is all that happens to the headers of a share with the given edits, which may be nil.
func (r *Rule) EditsWith(own *Edits) Edits {
	if own == nil {
		return Edits{r.Request, r.Response}
	}
	return Edits{r.Request.Then(own.Request), r.Response.Then(own.Response)}
}

// Lookalikes takes the request headers that could pose as those which the rule or any of its shares sets or removes.
func (r *Route) Lookalikes() []Matcher {
	all := r.Request.Lookalikes()
	for i := range r.Shares {
		if edits := r.Shares[i].Edits; edits != nil {
			all = append(all, edits.Request.Lookalikes()...)
		}
	}
	return all
}
