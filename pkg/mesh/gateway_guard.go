package mesh

import "strings"

// What a gateway answers 400 ahead of all rules, since a backend could read it otherwise than the rules do.
var (
	// FalsePort is a Host such as NAME:@elsewhere, which the domain NAME:* would take.
	FalsePort = Matcher{Regexp, "[^:]*:[0-9]*[^0-9].*"}
	// HiddenDots is a path that still has a dot segment with parameters after normalization, as /%2e%2e;/ does.
	HiddenDots = Matcher{Regexp, `.*/\.\.?;.*`}
)

// A gateway drops the request headers that only a proxy may set.
const (
	ProxyHeaderPrefix = "x-envoy-"
	// MirrorHeader marks a mirror's copy.
	MirrorHeader = "x-mirror"
)

// IsProxyHeader reports whether a gateway drops a header, given its lower-case name.
func IsProxyHeader(name string) bool {
	return name == MirrorHeader || strings.HasPrefix(name, ProxyHeaderPrefix)
}
