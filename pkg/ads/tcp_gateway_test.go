package ads

import (
	"slices"
	"strings"
	"testing"

	tcpproxyv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"

	"github.com/routeset/xds/internal/testing/testcert"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// No object makes a listener name the cluster of a service, so tests let a gateway's certificate stand for one:
// the Secret edge/NAME for the domain TARGET adds the TCP listener NAME, which leads to that target's cluster.

var tcpTargets = map[string]string{
	"a": "shop/a:80", "b": "shop/b:80", "c": "shop/c:80",
	"dns": translate.ClusterName(mesh.Backend{Service: mesh.ID{Namespace: "shop", Name: "db"}, Port: 80, DNS: "db.example"}),
}

func withTCPListeners() func(*cache.Snapshot, translate.Profile) *cache.ListenerSet {
	sets := map[*cache.ListenerSet]*cache.ListenerSet{}
	return func(s *cache.Snapshot, p translate.Profile) *cache.ListenerSet {
		plain := s.ListenerSet(p)
		if sets[plain] != nil {
			return sets[plain]
		}
		set := &cache.ListenerSet{Listeners: slices.Clip(plain.Listeners[:1])}
		for _, l := range s.Model.Gateway(p.Gateway).Listeners[1:] {
			cluster := tcpTargets[l.Hostnames[0]]
			chain := translate.FilterChain("tcp", &tcpproxyv3.TcpProxy{
				StatPrefix: "tcp", ClusterSpecifier: &tcpproxyv3.TcpProxy_Cluster{Cluster: cluster},
			})
			set.Listeners = append(set.Listeners, cache.Encode(translate.Listener(l.Certificates[0].ID.Name, "0.0.0.0", 9000, chain)))
			set.Clusters = append(set.Clusters, s.Cluster(cluster))
		}
		sets[plain] = set
		return set
	}
}

// tcpListeners returns a function that makes the object for a TCP listener.
func tcpListeners(t *testing.T) func(name, target string) string {
	authority, pairs := testcert.NewAuthority(t), map[string]*testcert.Pair{}
	for target := range tcpTargets {
		pairs[target] = authority.Issue(t, target)
	}
	return func(name, target string) string { return pairs[target].SecretYAML("edge/" + name) }
}

func publishedRoute(target string) string {
	return strings.Replace(routeSet("web", "{to: [{service: "+target+"}]}"),
		"{name: web}", "{name: web, annotations: {rio.cattle.io/publicDomain: web.test}}", 1)
}

// tcpGateway has the services a, b and c, the given objects, and a gateway that has just connected.
func tcpGateway(t testingT, delta bool, documents ...string) *proxy {
	r := newRig(t)
	r.listenerSet = withTCPListeners()
	r.put(append(documents, service("a", "192.0.2.1"), service("b", "192.0.2.2"), service("c", "192.0.2.3"))...)
	r.restart()
	return r.proxyOf(delta, gatewayClaims)
}
