package mesh

import (
	"maps"
	"slices"
)

// rulesByPort sorts rules into those that name their ports and those that can match on any.
// A port that only a rule of the second kind names still gets an entry.
func rulesByPort(rules []*Rule) (byPort map[uint16][]*Rule, anyPort []*Rule) {
	byPort = map[uint16][]*Rule{}
	for _, rule := range rules {
		open := slices.ContainsFunc(rule.Matches, func(m Match) bool { return m.Port == 0 })
		if open {
			anyPort = append(anyPort, rule)
		}
		for _, m := range rule.Matches {
			if m.Port == 0 {
				continue
			}
			named := byPort[m.Port]
			if !open && (len(named) == 0 || named[len(named)-1] != rule) {
				named = append(named, rule)
			}
			byPort[m.Port] = named
		}
	}
	return byPort, anyPort
}

func hostPorts(s *Service, named map[uint16][]*Rule, hasRules bool) []HostPort {
	var ports []HostPort
	if s == nil || s.ExternalName != "" && len(s.Ports) == 0 {
		numbers := append(slices.Collect(maps.Keys(named)), DefaultPort)
		slices.Sort(numbers)
		for _, number := range slices.Compact(numbers) {
			ports = append(ports, HostPort{Number: number, Captured: true})
		}
		return ports
	}
	for _, p := range s.Ports {
		if p.Protocol == Opaque {
			continue
		}
		_, matched := named[p.Number]
		declared := p.Protocol.IsHTTP() && (hasRules || !p.mayBeTLS())
		claimed := matched || hasRules && len(s.Ports) == 1
		ports = append(ports, HostPort{Number: p.Number, Captured: (declared || claimed) && !s.OtherProxy})
	}
	return ports
}
