package grpc

import (
	"testing"

	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/internal/testing/testcert"
)

// byCaller serves v2 only to shop/front, which no client below claims to be.
var byCaller = testbed.RouteSetYAML("shop/web",
	"routes: [{matches: [{from: {service: front}}], to: [{revision: v2}]}, {to: [{revision: v1}]}]")

func TestCertificate(t *testing.T) {
	t.Parallel()
	authority := testcert.NewAuthority(t)
	server := testbed.Serve(t, meshYAML(startBackend(t, v1), startBackend(t, v2))+byCaller, authority.ServeFlags(t)...)
	eachClient(t, proxyless, func(t *testing.T, kind string) {
		o := startClient(t, kind, server, authority.BootstrapFlags(t, "shop/front")...).call(t, "web.shop:80", "")
		assert.Equal(t, v2, o.String(), o.Message)
		startClient(t, kind, server, front, "--ca", testcert.File(t, authority.CertPEM)).awaitRefusal(t, "web.shop:80", "client certificate")
	})
}

func TestToken(t *testing.T) {
	t.Parallel()
	authority, kube := testcert.NewAuthority(t), testbed.StartKube(t)
	kube.CreateNamespace(t, "shop")
	kube.Apply(t, meshYAML(startBackend(t, v1), startBackend(t, v2))+byCaller)
	pod := kube.CreatePod(t, testbed.NewPod("shop", "front-1", map[string]string{"app": "front"}), testbed.BackendIP(t))
	token := kube.Token(t, "shop", "default", authenticationv1.TokenRequestSpec{
		Audiences:      []string{"xds"},
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID},
	})
	server := testbed.ServeKube(t, kube.Kubeconfig, authority.ServeFlags(t)...)
	eachClient(t, proxyless, func(t *testing.T, kind string) {
		client := startClient(t, kind, server, "--ca", testcert.File(t, authority.CertPEM), "--token", testcert.File(t, token))
		o := client.call(t, "web.shop:80", "")
		assert.Equal(t, v2, o.String(), o.Message)
	})
}
