package ads

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/pkg/node"
)

func serviceAt(name, clusterIP string) string {
	return strings.Replace(service(name, "192.0.2.2"), "spec: {", "spec: {clusterIP: "+clusterIP+", ", 1)
}

func TestACaptureListenerFollowsOnlyTheHostsThatItsProxyHolds(t *testing.T) {
	r := newRig(t)
	r.put(serviceAt("a", "10.96.0.1"))
	p := r.proxyOf(true, node.Claims{ID: "test", Workload: "shop/front", Hosts: node.Called, CapturePort: 15006})
	p.settle()
	r.put(serviceAt("b", "10.96.0.2"))
	assert.False(t, p.wake())

	p.call("10.96.0.2:80")
	assert.Equal(t, []string{"virtualHosts +mesh/b.shop:80", "listeners +capture"}, p.settle()[2:])
	r.put(routeSet("b", "{timeoutMillis: 5}"))
	assert.Equal(t, []string{"virtualHosts +mesh/b.shop:80"}, p.settle())

	p.restartAndConnect()
	assert.Equal(t, []string{"clusters"}, p.settle())
	p.finish()
}
