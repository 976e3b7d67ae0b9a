package capture

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

const (
	// DefaultPort is where the proxy takes redirected connections.
	DefaultPort = 15006
	// DefaultUID is the proxy's user. Images and distributions do not hand it out, and it fits a pod's user namespace.
	DefaultUID = 64337
)

// Rules say which connections are redirected. Those within the namespace never are.
type Rules struct {
	// Port is where the proxy listens, on 127.0.0.1 and, with IPv6, on ::1.
	Port uint16
	IPv6 bool
	// UID marks the proxy's own connections. With a GID, it takes both.
	UID uint32
	GID *uint32

	ExcludePorts Ports
	ExcludeCIDRs CIDRs
}

// linkLocal addresses need their interface, which the proxy would not learn.
var linkLocal = netip.MustParsePrefix("fe80::/10")

func (r *Rules) excluded(ipv6 bool) CIDRs {
	var family CIDRs
	for _, cidr := range append(CIDRs{linkLocal}, r.ExcludeCIDRs...) {
		if cidr.Addr().Is6() == ipv6 {
			family = append(family, cidr)
		}
	}
	return family
}

// PortRange is the ports from First to Last.
type PortRange struct{ First, Last uint16 }

func (p PortRange) String() string {
	if p.First == p.Last {
		return strconv.Itoa(int(p.First))
	}
	return fmt.Sprintf("%d-%d", p.First, p.Last)
}

// Ports is a list such as "5432,9000-9100".
type Ports []PortRange

// Set adds to the list. It implements pflag.Value.
func (p *Ports) Set(text string) error {
	for _, item := range items(text) {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 16)
		last, lastErr := strconv.ParseUint(to, 10, 16)
		if firstErr != nil || lastErr != nil || first == 0 || last < first {
			return fmt.Errorf("%q is not a port from 1 to 65535, or a range such as 9000-9100", item)
		}
		*p = append(*p, PortRange{uint16(first), uint16(last)})
	}
	return nil
}

func (p Ports) String() string { return join(p) }

// Type implements pflag.Value.
func (Ports) Type() string { return "PORTS" }

// CIDRs is a list such as "10.0.0.0/8,fd00::1".
type CIDRs []netip.Prefix

// Set adds to the list. It implements pflag.Value.
func (c *CIDRs) Set(text string) error {
	for _, item := range items(text) {
		cidr, err := netip.ParsePrefix(item)
		if address, addressErr := netip.ParseAddr(item); addressErr == nil && address.Zone() == "" {
			cidr, err = address.Prefix(address.BitLen())
		}
		// No packet carries an IPv4-mapped address, so it would exclude nothing.
		if err != nil || cidr.Addr().Is4In6() {
			return fmt.Errorf("%q is not an IPv4 or IPv6 address, or a range such as 10.0.0.0/8", item)
		}
		*c = append(*c, cidr.Masked())
	}
	return nil
}

func (c CIDRs) String() string { return join(c) }

// Type implements pflag.Value.
func (CIDRs) Type() string { return "CIDRS" }

func items(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func join[T fmt.Stringer](list []T) string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = item.String()
	}
	return strings.Join(texts, ",")
}
