package mesh

import "strings"

// FalsePort is a Host such as NAME:@elsewhere, which the domain NAME:* would take. A gateway answers it 400.
var FalsePort = Matcher{Regexp, "[^:]*:[0-9]*[^0-9].*"}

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
