package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routeset/xds/internal/testing/testbed"
)

func TestTheReadyListenerShowsStatisticsAndNoMoreOfTheAdminInterface(t *testing.T) {
	web, address := testbed.StartBackend(t, "shop/web"), testbed.FreeAddr(t)
	testbed.Serve(t, testbed.MeshYAML(web)).Proxy(t, "shop/front", "--ready", address).AwaitBackend(t, "http://web/", web)
	probe := testbed.NewClient(t, address)
	assert.Equal(t, http.StatusOK, probe.Get(t, "http://pod/ready").Status)
	assert.Contains(t, probe.Get(t, "http://pod/stats/prometheus").Body, `envoy_cluster_name="shop/web/80/~all"`)
	for _, path := range []string{"/config_dump", "/stats", "/stats/prometheus?filter=x", "/stats/prometheus/../../config_dump"} {
		assert.Equal(t, http.StatusNotFound, probe.Get(t, "http://pod"+path).Status, path)
	}
	assert.Equal(t, http.StatusNotFound, probe.Request(t, testbed.Request{Method: http.MethodPost, URL: "http://pod/stats/prometheus"}).Status)
}
