package importer

import (
	"reflect"
	"slices"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
)

// headerEdits is all that a rule, or one of its destinations, does to headers.
type headerEdits struct {
	request, response v1beta1.HeaderEdits
	host              string
}

func isHost(header string) bool {
	return strings.EqualFold(header, "host") || strings.EqualFold(header, ":authority")
}

// editHeaders applies edits after those that the action has.
func (a *action) editHeaders(f *field, edits headerEdits) {
	if !reflect.ValueOf(edits.request).IsZero() {
		a.RequestHeaders, a.origins["requestHeaders"] = then(a.RequestHeaders, edits.request), f
	}
	if !reflect.ValueOf(edits.response).IsZero() {
		a.ResponseHeaders, a.origins["responseHeaders"] = then(a.ResponseHeaders, edits.response), f
	}
	if edits.host != "" && a.Rewrite.Host == "" {
		a.Rewrite.Host, a.origins["rewrite"] = edits.host, f
	}
}

// then joins two sets of edits. A header that the second sets loses what the first gave it.
func then(first, second v1beta1.HeaderEdits) v1beta1.HeaderEdits {
	header := func(edit string) string {
		name, _, _ := strings.Cut(edit, "=")
		return strings.ToLower(name)
	}
	replaced := map[string]bool{}
	for _, edit := range second.Set {
		replaced[header(edit)] = true
	}
	kept := func(edits []string) []string {
		return slices.DeleteFunc(slices.Clone(edits), func(edit string) bool { return replaced[header(edit)] })
	}
	return v1beta1.HeaderEdits{
		Remove: slices.Concat(first.Remove, second.Remove),
		Set:    slices.Concat(kept(first.Set), second.Set),
		Add:    slices.Concat(kept(first.Add), second.Add),
	}
}

// destinationEdits is the header edits of one destination that gets traffic.
type destinationEdits struct {
	at *field
	// to is the index of the destination, unless the action is broken.
	to    int
	edits headerEdits
}

// editDestinationHeaders lifts edits that all destinations share to the rule, and otherwise gives each its own.
func (a *action) editDestinationHeaders(all []destinationEdits) {
	if len(all) == 0 {
		return
	}
	if !slices.ContainsFunc(all, func(d destinationEdits) bool { return !reflect.DeepEqual(d.edits, all[0].edits) }) {
		a.editHeaders(all[0].at, all[0].edits)
		return
	}
	for _, d := range all {
		if d.edits.host != "" {
			d.at.reject(codeUnsupported, "a RouteSet cannot set Host for one side of a split",
				"that edit is left out", "set the same Host for every destination of the rule")
		}
		if !a.broken {
			a.To[d.to].RequestHeaders, a.To[d.to].ResponseHeaders = d.edits.request, d.edits.response
		}
	}
}

// headerEdit writes NAME=VALUE. A name that holds = would move part of itself into the value.
func (a *action) headerEdit(f *field, header, value string) string {
	if strings.Contains(header, "=") {
		a.fail(f, codeInvalid, "a header name cannot hold =", "correct the name")
	}
	return header + "=" + value
}
