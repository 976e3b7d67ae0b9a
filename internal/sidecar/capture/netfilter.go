package capture

import (
	"fmt"
	"strings"
)

// Both scripts redirect only a SYN. Connection tracking may start with these rules, and would take
// the next packet of a connection that is already open for a new one.

func nftScript(r *Rules) string {
	// Deleting a table that is not there is an error. The whole script is one transaction.
	const reset = "table inet xds\ndelete table inet xds\n"
	if r == nil {
		return reset
	}
	owner := fmt.Sprintf("meta skuid %d", r.UID)
	if r.GID != nil {
		owner += fmt.Sprintf(" meta skgid %d", *r.GID)
	}
	exempt := []string{`oifname "lo"`, owner}
	if !r.IPv6 {
		exempt = append(exempt, "meta nfproto ipv6")
	}
	for _, cidr := range r.excluded(false) {
		exempt = append(exempt, "ip daddr "+cidr.String())
	}
	for _, cidr := range r.excluded(true) {
		exempt = append(exempt, "ip6 daddr "+cidr.String())
	}
	for _, ports := range r.ExcludePorts {
		exempt = append(exempt, "tcp dport "+ports.String())
	}
	return fmt.Sprintf(`%stable inet xds {
  chain output {
    type nat hook output priority -100; policy accept;
    %s return
    tcp flags & (syn | ack) == syn redirect to :%d
  }
}
`, reset, strings.Join(exempt, " return\n    "), r.Port)
}

// chain is emptied by its declaration, so that the one jump to it can stay.
const chain = "XDS_OUTPUT"

func iptablesSteps(variant string, r *Rules) []step {
	steps := iptablesFamily("iptables"+variant, r, false)
	switch {
	case r != nil && r.IPv6:
		steps = append(steps, iptablesFamily("ip6tables"+variant, r, true)...)
	case HasIPv6():
		steps = append(steps, iptablesFamily("ip6tables"+variant, nil, true)...)
	}
	return steps
}

func iptablesFamily(program string, r *Rules, ipv6 bool) []step {
	restore := []string{program + "-restore", "--wait", "--noflush"}
	transaction := func(lines string) string { return "*nat\n" + lines + "COMMIT\n" }
	declare := ":" + chain + " - [0:0]\n"
	if r == nil {
		return []step{{command: restore, input: transaction(declare)}}
	}
	owner := fmt.Sprintf("-m owner --uid-owner %d", r.UID)
	if r.GID != nil {
		owner += fmt.Sprintf(" --gid-owner %d", *r.GID)
	}
	exempt := []string{"-o lo", owner}
	for _, cidr := range r.excluded(ipv6) {
		exempt = append(exempt, "-d "+cidr.String())
	}
	for _, ports := range r.ExcludePorts {
		exempt = append(exempt, fmt.Sprintf("-p tcp --dport %d:%d", ports.First, ports.Last))
	}
	var lines strings.Builder
	for _, match := range exempt {
		fmt.Fprintf(&lines, "-A %s %s -j RETURN\n", chain, match)
	}
	fmt.Fprintf(&lines, "-A %s -p tcp --syn -j REDIRECT --to-ports %d\n", chain, r.Port)
	return []step{
		{command: restore, input: transaction(declare + lines.String())},
		{
			command: restore,
			input:   transaction("-A OUTPUT -j " + chain + "\n"),
			unless:  []string{program, "--wait", "-t", "nat", "-C", "OUTPUT", "-j", chain},
		},
	}
}
