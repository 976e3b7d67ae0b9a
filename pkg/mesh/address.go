package mesh

import (
	"net/netip"
	"strconv"
	"strings"
)

// DefaultPort is the port of a Host header that names none.
const DefaultPort uint16 = 80

// Authority is a Host header taken apart. It names a host by ID or by Address.
type Authority struct {
	ID
	Address netip.Addr
	Port    uint16
}

// Domains lists every lower-case Host header that means one port of a host. Local callers are those of its namespace.
func (o Options) Domains(h *Host, port uint16, local bool) []string {
	qualified := h.Name + "." + h.Namespace
	names := []string{qualified, qualified + ".svc", qualified + ".svc." + o.ClusterDomain}
	if local {
		names = append(names, h.Name)
	}
	suffix := ":" + strconv.Itoa(int(port))
	domains := make([]string, 0, 4*len(names)+2*len(h.Addresses))
	add := func(name string) {
		if port == DefaultPort {
			domains = append(domains, name)
		}
		domains = append(domains, name+suffix)
	}
	for _, name := range names {
		add(name)
		add(name + ".")
	}
	for _, address := range h.Addresses {
		add(addressDomain(address))
	}
	return domains
}

func addressDomain(address netip.Addr) string {
	if address.Is6() {
		return "[" + address.String() + "]"
	}
	return address.String()
}

// ParseAuthority is the inverse of Domains, for a caller in the given namespace.
// It reports false for text that no host could ever answer to.
func (o Options) ParseAuthority(text, namespace string) (Authority, bool) {
	name, a := strings.ToLower(text), Authority{Port: DefaultPort}
	if at := strings.LastIndexByte(name, ':'); at > strings.LastIndexByte(name, ']') {
		number, err := strconv.ParseUint(name[at+1:], 10, 16)
		if err != nil || name[at+1] == '0' {
			return a, false
		}
		name, a.Port = name[:at], uint16(number)
	}
	if address, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil {
		a.Address = address
		return a, addressDomain(address) == name
	}
	labels := strings.SplitN(strings.TrimSuffix(name, "."), ".", 3)
	a.ID = ID{namespace, labels[0]}
	if len(labels) > 1 {
		a.Namespace = labels[1]
	}
	return a, isLabel(a.Name) && isLabel(a.Namespace) && (len(labels) < 3 || labels[2] == "svc" || labels[2] == "svc."+o.ClusterDomain)
}

// Resolve finds the host and port that an authority names. Both are nil if there is none.
func (m *Model) Resolve(a Authority) (*Host, *HostPort) {
	if a.Address.IsValid() {
		a.ID, _ = m.Owner(a.Address)
	}
	if h := m.Host(a.ID); h != nil {
		for i := range h.Ports {
			if h.Ports[i].Number == a.Port {
				return h, &h.Ports[i]
			}
		}
	}
	return nil, nil
}
