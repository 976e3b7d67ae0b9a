package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/test/bench/fleet"
	"github.com/routeset/xds/test/bench/workload"
)

// virtualServiceCRD takes any VirtualService, in each version that an istiod may watch.
const virtualServiceCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualservices.networking.istio.io}
spec:
  group: networking.istio.io
  scope: Namespaced
  names: {kind: VirtualService, plural: virtualservices}
  versions:
  - {name: v1, served: true, storage: true, schema: &any {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - {name: v1beta1, served: true, storage: false, schema: *any}
  - {name: v1alpha3, served: true, storage: false, schema: *any}
`

// virtualService has the rules of the service's RouteSet.
func virtualService(s workload.Service) []byte {
	return fmt.Appendf(nil, `{"apiVersion": "networking.istio.io/v1", "kind": "VirtualService", "metadata": {"name": %[1]q},
"spec": {"hosts": [%[1]q], "http": [
  {"match": [{"headers": {"x-canary": {"exact": "always"}}}], "route": [{"destination": {"host": %[2]q}}]},
  {"match": [{"uri": {"prefix": "/api"}}], "route": [{"destination": {"host": %[1]q}}],
   "timeout": "5s", "retries": {"attempts": 3, "perTryTimeout": "1s"}},
  {"route": [{"destination": {"host": %[1]q}, "weight": 90}, {"destination": {"host": %[2]q}, "weight": 10}]}]}}`,
		s.Name(), s.Partner().Name())
}

func virtualServices(s workload.Service) string {
	return "/apis/networking.istio.io/v1/namespaces/" + s.Namespace() + "/virtualservices"
}

// startIstiod starts the given binary on the cluster, without its CA, TLS and webhooks, and otherwise with its defaults.
func (b *bench) startIstiod(t testbed.T, c *cluster) contender {
	c.CreateNamespace(t, "istio-system")
	c.Apply(t, virtualServiceCRD)
	api := c.Client.Discovery().RESTClient()
	testbed.Eventually(t, func() error { return api.Get().AbsPath(virtualServices(0)).Do(context.Background()).Error() })
	require.NoError(t, forEach(0, c.services, func(ctx context.Context, s workload.Service) error {
		return api.Post().AbsPath(virtualServices(s)).SetHeader("Content-Type", "application/json").Body(virtualService(s)).Do(ctx).Error()
	}))

	binary, err := filepath.Abs(b.istiod)
	require.NoError(t, err)
	address, debug := testbed.FreeAddr(t), testbed.FreeAddr(t)
	cmd := exec.Command(binary, "discovery", "--kubeconfig", c.Kubeconfig, "--grpcAddr", address, "--httpAddr", debug,
		"--secureGRPCAddr=", "--httpsAddr=", "--monitoringAddr=", "--ctrlz_port=0", "--log_output_level=default:warn")
	cmd.Dir = t.TempDir()
	cmd.Env = append(os.Environ(), "POD_NAMESPACE=istio-system", "POD_NAME=istiod", "ENABLE_CA_SERVER=false", "PILOT_CERT_PROVIDER=none",
		"VALIDATION_WEBHOOK_CONFIG_NAME=", "INJECTION_WEBHOOK_CONFIG_NAME=", "INJECT_ENABLED=false")
	process := testbed.StartProcess(t, cmd)
	process.Await(t, func() error { return fetch(debug, "/ready", io.Discard) })

	return contender{
		name: "istiod", process: process, address: address, dialect: fleet.Istio, changes: &c.changes,
		stage: func(change workload.Change) (func() error, error) {
			return func() error {
				if change.Kind == workload.Endpoint {
					return c.write(change)
				}
				return api.Patch(types.JSONPatchType).AbsPath(virtualServices(change.Service), change.Service.Name()).
					Body(weightPatch("/spec/http/2/route", change)).Do(context.Background()).Error()
			}, nil
		},
	}
}
