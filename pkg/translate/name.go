package translate

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/routeset/xds/pkg/mesh"
)

// TableName names the one route table, and starts the name of each of its virtual hosts.
const TableName = "mesh"

// PlaceholderName names the virtual host that belongs to no host.
const PlaceholderName = TableName + "/-"

// VirtualHostName is mesh/HOSTNAME:PORT, such as mesh/web.shop:80.
func VirtualHostName(id mesh.ID, port uint16) string {
	return TableName + "/" + id.Hostname() + ":" + strconv.Itoa(int(port))
}

// ClusterName is NAMESPACE/SERVICE:PORT, then whatever else defines the backend as a query.
//
// A cluster is a pure function of its name. So it never changes under traffic,
// and a server can keep a cluster for a proxy that got it from another server.
func ClusterName(b mesh.Backend) string {
	name := b.Service.Namespace + "/" + b.Service.Name + ":" + strconv.Itoa(int(b.Port))
	var query []string
	add := func(key, value string) {
		if value != "" && value != "0" || key == "rev" && value != "" {
			query = append(query, key+"="+url.QueryEscape(value))
		}
	}
	add("rev", b.Revision)
	for _, revision := range b.Except {
		query = append(query, "not="+url.QueryEscape(revision))
	}
	if b.HTTP1 {
		add("http", "1")
	}
	if b.HTTP2 {
		add("http", "2")
	}
	if b.Affinity {
		add("affinity", "ip")
	}
	if b.Fallback {
		add("fallback", "ip")
	}
	add("dns", b.DNS)
	if b.Policy != nil {
		add("lb", balancer(b.Policy))
		for _, n := range policyNumbers(b.Policy) {
			add(n.key, strconv.Itoa(*n.value))
		}
	}
	if query == nil {
		return name
	}
	return name + "?" + strings.Join(query, "&")
}

// hashBalancer stands for any hash key: the key itself is in the routes.
const hashBalancer = "hash"

func balancer(p *mesh.Policy) string {
	if p.Hash != (mesh.HashKey{}) {
		return hashBalancer
	}
	return p.LoadBalancer
}

type policyNumber struct {
	key   string
	value *int
}

func policyNumbers(p *mesh.Policy) []policyNumber {
	return []policyNumber{
		{"connections", &p.Limits.MaxConnections},
		{"pending", &p.Limits.MaxPendingRequests},
		{"requests", &p.Limits.MaxRequests},
		{"budget", &p.RetryBudget.Percentage},
		{"minRetries", &p.RetryBudget.MinRetries},
		{"errors", &p.Outliers.ConsecutiveErrors},
		{"interval", &p.Outliers.IntervalMillis},
		{"ejection", &p.Outliers.EjectionMillis},
		{"maxEjected", &p.Outliers.MaxEjectionPercentage},
	}
}

// ClusterService returns the start of a cluster's name, which is its service's ID as text.
func ClusterService(name string) string {
	service, _, _ := strings.Cut(name, ":")
	return service
}

// ParseClusterName is the inverse of ClusterName.
func ParseClusterName(name string) (mesh.Backend, error) {
	var b mesh.Backend
	base, rawQuery, _ := strings.Cut(name, "?")
	service, port, _ := strings.Cut(base, ":")
	b.Service.Namespace, b.Service.Name, _ = strings.Cut(service, "/")
	// Whatever fails to parse comes out as another name, which the last lines notice.
	number, _ := strconv.ParseUint(port, 10, 16)
	b.Port = uint16(number)
	if rawQuery != "" {
		query, _ := url.ParseQuery(rawQuery)
		b.Revision, b.Except, b.DNS = query.Get("rev"), query["not"], query.Get("dns")
		b.HTTP1, b.HTTP2 = query.Get("http") == "1", query.Get("http") == "2"
		b.Affinity, b.Fallback = query.Has("affinity"), query.Has("fallback")
		policy := mesh.Policy{LoadBalancer: query.Get("lb")}
		for _, n := range policyNumbers(&policy) {
			value, _ := strconv.ParseUint(query.Get(n.key), 10, 31)
			*n.value = int(value)
		}
		if policy != (mesh.Policy{}) {
			b.Policy = &policy
		}
	}
	if ClusterName(b) != name || !utf8.ValidString(name+" "+b.Revision+" "+b.DNS) {
		return mesh.Backend{}, fmt.Errorf("%q is not the name of a cluster", name)
	}
	return b, nil
}

// statName keeps a backend's statistics in one place whatever its policy. Envoy ends a cluster's tag at the first dot.
func statName(b mesh.Backend) string {
	revision := b.Revision
	switch {
	case len(b.Except) > 0:
		revision = "~rest"
	case revision == "":
		revision = "~all"
	}
	return b.Service.String() + "/" + strconv.Itoa(int(b.Port)) + "/" + strings.ReplaceAll(revision, ".", "_")
}
