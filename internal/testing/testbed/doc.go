// Package testbed starts the real parts that tests, benchmarks and the demo run against:
// the xds binary, Envoy, a Kubernetes API server and echo backends.
//
// A routing test reads:
//
//	v1, v2 := testbed.StartBackend(t, "shop/web:v1"), testbed.StartBackend(t, "shop/web:v2")
//	server := testbed.Serve(t, testbed.MeshYAML(v1, v2))
//	proxy := server.Proxy(t, "shop/front")
//	server.Write(t, "routes.yaml", testbed.RouteSetYAML("shop/web", `routes: [{to: [{revision: v2}]}]`))
//	proxy.AwaitBackend(t, "http://web/", v2)
//	assert.Equal(t, "/cart", proxy.Get(t, "http://web/cart", "x-user: ann").Echo.Path)
//
// The same YAML works in a cluster, once TestMain calls [Isolate]:
//
//	kube := testbed.StartKube(t)
//	kube.CreateNamespace(t, "shop")
//	kube.Apply(t, testbed.MeshYAML(v1, v2))
//	server := testbed.ServeKube(t, kube.Kubeconfig)
//
// Everything stops with the test that started it, and shows its log if that test failed.
// A program that is not a test gets its [T], and failures as an error, from [Run].
//
// Programs come from `make tools` (see [Tool]). A missing one fails the test; nothing is skipped.
package testbed
