package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/routeset/xds/internal/testing/testbed"
)

// Rio's own CRDs had no schema, so a cluster may hold a RouteSet that does not decode.
func TestARouteSetThatDoesNotDecodeGetsItsStatus(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.StartKube(t), "schemaless")
	s.kubectl(t, "patch", "crd", "routesets.rio.cattle.io", "--type=json", "--patch", `[{
		"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema",
		"value": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}
	}]`)
	testbed.Eventually(t, func() error { return s.TryApply(t, testbed.RouteSetYAML(s.name("broken"), "routes: 7")) })
	s.serve(t, "a")

	// The Event follows only a write that is known to have worked.
	s.awaitEvent(t, corev1.EventTypeWarning, "Invalid", "spec.routes")
	assert.Equal(t, "wrong-type", s.kubectl(t, "get", "routeset/broken", "-o", "jsonpath={.status.diagnostics[0].code}"))
}
