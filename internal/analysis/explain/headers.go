package explain

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routeset/xds/pkg/mesh"
)

// singleValued are the request headers that Envoy keeps in a slot of their own, so that it joins repeats with commas.
var singleValued = []string{
	"accept", "accept-encoding", "access-control-request-headers", "access-control-request-method", "authorization",
	"cache-control", "connection", "content-encoding", "content-type", "grpc-accept-encoding", "grpc-timeout",
	"if-match", "if-modified-since", "if-none-match", "if-range", "if-unmodified-since", "origin", "pragma", "referer",
	"te", "upgrade", "user-agent", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-port",
	"x-forwarded-proto", "x-request-id",
}

// CanRepeat reports whether conditions on a header may see several values of it.
func CanRepeat(name string) bool { return name != "host" && !slices.Contains(singleValued, name) }

func (h headers) add(name, value string) {
	switch old := h[name]; {
	case old == nil || CanRepeat(name):
		h[name] = append(slices.Clip(old), value)
	case old[0] == "":
		h[name] = []string{value}
	case value != "":
		h[name] = []string{old[0] + "," + value}
	}
}

func (h headers) first(name string) string {
	if values := h[name]; values != nil {
		return values[0]
	}
	return ""
}

// offeredUpgrades is the header Upgrade, less the offers that a proxy ignores.
func (h headers) offeredUpgrades() string {
	var offers []string
	for offer := range strings.SplitSeq(h.first("upgrade"), ",") {
		offer = strings.TrimSpace(offer)
		if lower := strings.ToLower(offer); offer != "" && lower != "h2c" && !strings.HasPrefix(lower, "tls/") {
			offers = append(offers, offer)
		}
	}
	return strings.Join(offers, ",")
}

// dropHopByHop removes the headers that are about the connection, and reports whether the caller asks for an upgrade.
func (h headers) dropHopByHop() bool {
	offers := h.offeredUpgrades()
	upgrades := offers != "" && httpguts.HeaderValuesContainsToken(h["connection"], "upgrade")
	for token := range strings.SplitSeq(strings.ToLower(h.first("connection")), ",") {
		if name := strings.TrimSpace(token); name != "te" && name != "upgrade" {
			delete(h, name)
		}
	}
	if upgrades {
		h["upgrade"] = []string{offers}
	} else {
		delete(h, "connection")
		delete(h, "upgrade")
	}
	for _, name := range []string{"keep-alive", "proxy-connection", "transfer-encoding"} {
		delete(h, name)
	}
	return upgrades
}

// edited returns a copy with a rule's edits applied.
func (h headers) edited(edits mesh.HeaderEdits) headers {
	h = maps.Clone(h)
	for _, name := range edits.Remove {
		delete(h, name)
	}
	for _, set := range edits.Set {
		h[set.Name] = []string{set.Value}
	}
	for _, add := range edits.Add {
		h.add(add.Name, add.Value)
	}
	return h
}

// HeaderEdits are applied in the order of their fields. Set and Add hold NAME=VALUE.
type HeaderEdits struct {
	Remove []string `json:"remove,omitempty"`
	Set    []string `json:"set,omitempty"`
	Add    []string `json:"add,omitempty"`
}

func editsOf(e mesh.HeaderEdits) HeaderEdits {
	entries := func(all []mesh.Header) (texts []string) {
		for _, h := range all {
			texts = append(texts, h.Name+"="+h.Value)
		}
		return texts
	}
	return HeaderEdits{Remove: e.Remove, Set: entries(e.Set), Add: entries(e.Add)}
}
