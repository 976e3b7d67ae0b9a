package grpc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc/codes"

	"github.com/routeset/xds/internal/testing/testbed"
)

const grpcRoute = `---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {namespace: shop, name: route}
spec:
  parentRefs: [{group: "", kind: Service, name: web}]
  rules:
  - matches: [{method: {service: a.B}}]
    backendRefs:
    - {name: web, port: 80}
    - {name: web, port: 80, filters: [{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: x-a, value: b}]}}]}
  - matches: [{method: {service: a.B, method: New}}, {headers: [{name: X-Beta, value: "1"}]}]
    backendRefs: [{name: canary, port: 80}]
  - matches: [{method: {method: Gone}}]
    backendRefs: [{name: absent, port: 80}]
`

func TestGRPCRoute(t *testing.T) {
	t.Parallel()
	const canary = "shop/canary:v1"
	server := testbed.Serve(t, meshYAML(startBackend(t, v1), startBackend(t, canary))+grpcRoute)
	eachClient(t, allClients, func(t *testing.T, kind string) {
		client := startClient(t, kind, server, front)
		for method, want := range map[string]string{
			"/a.B/Old": v1, "/a.B/New": canary, "/a.C/Gone": codes.Unavailable.String(), "/a.C/Old": codes.Unimplemented.String(),
		} {
			assert.Equal(t, want, client.call(t, "web.shop:80", method).String(), method)
		}
		assert.Equal(t, canary, client.call(t, "web.shop:80", "/a.C/Old", "x-beta", "1").String())
	})
}
