package mesh_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/internal/testing/testcert"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

func gatewayOptions() mesh.Options {
	options := mesh.DefaultOptions()
	options.Gateway = mesh.GatewayOptions{
		Checked: true,
		Domain:  "apps.test",
		Secrets: "edge",
		Grants:  []mesh.Grant{{Namespace: "shop", Domain: "shop.test"}, {Namespace: "*", Domain: "*.apps.test"}},
	}
	return options
}

func gatewayObjects(t require.TestingT, yaml string) []*object.Object {
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(yaml)})
	require.NoError(t, err)
	require.Empty(t, findings)
	return objects
}

// gatewayYAML is an object of the kind RouteSet, Service or Rio. Its annotation is the one that suits the kind.
func gatewayYAML(kind, id, annotation, spec string) string {
	header, key := "apiVersion: rio.cattle.io/v1beta1, kind: Service", mesh.AllowPublicAnnotation
	switch kind {
	case "RouteSet":
		header, key = "apiVersion: rio.cattle.io/v1beta1, kind: RouteSet", routeset.PublicDomainAnnotation
	case "Service":
		header = "apiVersion: v1, kind: Service"
	}
	namespace, name, _ := strings.Cut(id, "/")
	return fmt.Sprintf("---\n{%s, metadata: {namespace: %s, name: %s, annotations: {%s: %q}}, spec: {%s}}\n",
		header, namespace, name, key, annotation, spec)
}

// gatewayView lists what a model publishes, and its errors.
func gatewayView(m *mesh.Model) (view []string) {
	for h := range m.Hosts() {
		for _, p := range h.Public {
			view = append(view, fmt.Sprintf("%s %v:%d>%d", h.ID, p.Domains, p.Port, p.Routes.Number))
		}
	}
	for _, d := range m.Diagnostics() {
		view = append(view, d.Object.Name+" "+d.Code)
	}
	return view
}

func TestPublications(t *testing.T) {
	const respond, toBank = "routes: [{respond: {status: 200}}]", "to: [{stack: bank, service: db}]"
	site, bank := gatewayYAML("RouteSet", "shop/web", "shop.test", respond), gatewayYAML("Service", "bank/db", "news", "ports: [{port: 80}]")
	ports := func(list string) string { return site + gatewayYAML("Service", "shop/web", "", "ports: ["+list+"]") }
	withRule := func(rule string) string {
		return gatewayYAML("RouteSet", "shop/a", "shop.test", "routes: [{"+rule+"}]")
	}
	for yaml, want := range map[string][]string{
		gatewayYAML("RouteSet", "shop/a", "https://shop.test, *.apps.test", respond): {"a bad-domain", "a bad-domain"},
		gatewayYAML("RouteSet", "bank/a", "shop.test, apps.test", respond):           {"a domain-not-allowed", "a domain-not-allowed"},
		gatewayYAML("RouteSet", "shop/a", "shop.test", respond) + site:               {"shop/a [shop.test]:0>80", "web name-claimed"},

		ports("{name: admin, port: 1}, {name: other, port: 80}"):           {"shop/web [shop.test]:0>80"},
		ports("{name: admin, port: 1}, {name: grpc, port: 9}"):             {"shop/web [shop.test]:0>9"},
		ports("{name: http-admin, port: 1}, {name: http-public, port: 2}"): {"web unknown-port"},
		ports("{name: redis, port: 6379}"):                                 {"web unknown-port"},

		gatewayYAML("Rio", "shop/b", "", "ports: [{port: 81, targetPort: 8}, {port: 82}, {port: 83, protocol: udp}]"): {
			"shop/b [b.shop.apps.test]:0>8", "shop/b [b.shop.apps.test]:82>82",
		},
		gatewayYAML("Rio", "shop/b", "", "ports: [{port: 80}]") + gatewayYAML("RouteSet", "shop/c", "b.shop.apps.test", respond): {
			"shop/c [b.shop.apps.test]:0>80", "b name-claimed",
		},

		bank + withRule(toBank): {"shop/a [shop.test]:0>80", "a not-public"},
		bank + withRule("matches: [{from: {service: x}}], "+toBank): {"shop/a [shop.test]:0>80"},
	} {
		assert.ElementsMatch(t, want, gatewayView(pipeline.Model(gatewayOptions(), false, gatewayObjects(t, yaml))), yaml)
	}
}

func TestWhichPublicationARequestGets(t *testing.T) {
	yaml := gatewayYAML("Rio", "shop/b", "", "ports: [{port: 80, targetPort: 1}, {port: 82, targetPort: 2}, {port: 443, targetPort: 3}]")
	h := pipeline.Model(gatewayOptions(), false, gatewayObjects(t, yaml)).Host(shop("b"))
	const domain = "b.shop.apps.test"
	// Envoy compares a port as text, so 082 is some other port.
	for url, want := range map[string]uint16{
		"http://" + domain: 1, "http://" + domain + ".:81": 1, "http://" + domain + ":082": 1, "http://" + domain + ".:82": 2,
		"https://" + domain: 3, "https://" + domain + ":8443": 3, "https://" + domain + ":82": 2, "http://" + domain + ":443": 3,
	} {
		scheme, authority, _ := strings.Cut(url, "://")
		assert.Equal(t, want, h.Published(mesh.DefaultGateway, authority, scheme).Number, url)
	}
	assert.Nil(t, h.Published(mesh.DefaultGateway, domain+".other", "http"))
	assert.Nil(t, h.Published(shop("other"), domain, "http"))
}

func TestPublicationsFollowChanges(t *testing.T) {
	var pool []*object.Object
	for _, id := range []string{"shop/a", "shop/b", "bank/a"} {
		for _, domains := range []string{"", "shop.test", "a.shop.apps.test, shop.test"} {
			routeSet := gatewayYAML("RouteSet", id, domains, "routes: [{to: [{stack: bank, service: a}], mirror: {stack: shop, service: b}}]")
			pool = append(pool, gatewayObjects(t, routeSet)...)
		}
		for _, open := range []string{"", "*"} {
			both := gatewayYAML("Rio", id, open, "ports: [{port: 80}]") + gatewayYAML("Service", id, open, "ports: [{port: 80}]")
			pool = append(pool, gatewayObjects(t, both)...)
		}
		pool = append(pool, gatewayObjects(t, gatewayYAML("Service", id, "", "type: ExternalName, externalName: a.bank.svc"))...)
	}
	rapid.Check(t, func(t *rapid.T) {
		compiler, held := pipeline.NewCompiler(gatewayOptions()), map[object.Ref]*object.Object{}
		for range 20 {
			o := pool[rapid.IntRange(0, len(pool)-1).Draw(t, "object")]
			change := object.Change{Ref: o.Ref, Object: o}
			held[o.Ref] = o
			if rapid.IntRange(0, 3).Draw(t, "keep") == 0 {
				change.Object = nil
				delete(held, o.Ref)
			}
			got, _ := compiler.Apply([]object.Change{change})
			want := pipeline.Model(gatewayOptions(), false, slices.Collect(maps.Values(held)))
			require.Equal(t, gatewayView(want), gatewayView(got))
			for h := range want.Hosts() {
				require.Equal(t, h.Public, got.Host(h.ID).Public)
			}
		}
	})
}

func TestParseGrant(t *testing.T) {
	grant, err := mesh.ParseGrant("*=*.Example.com")
	require.NoError(t, err)
	assert.Equal(t, mesh.Grant{Namespace: "*", Domain: "*.example.com"}, grant)
	for _, text := range []string{"", "shop", "shop=", "=a.test", "shop=*", "shop=*a.test", "shop=a.*.test", "shop=a.test:80", "a.b=a.test"} {
		_, err := mesh.ParseGrant(text)
		assert.Error(t, err, text)
	}
}

func TestCertificates(t *testing.T) {
	authority, names := testcert.NewAuthority(t), []string{"shop.test"}
	good := authority.Issue(t, "Shop.test", "*.shop.test")
	compile := func(yaml string) *mesh.Model { return pipeline.Model(gatewayOptions(), false, gatewayObjects(t, yaml)) }

	saved := &testcert.Pair{
		CertPEM: "\ufeff" + strings.ReplaceAll(good.CertPEM+"issuer:\n"+authority.CertPEM, "\n", "\r\n"),
		KeyPEM:  good.KeyPEM + good.CertPEM,
	}
	model := compile(saved.SecretYAML("edge/a") + authority.Issue(t, "shop.test", "b.test").SecretYAML("edge/b") + good.SecretYAML("shop/c"))
	listeners := model.Gateway(mesh.DefaultGateway).Listeners
	require.Len(t, listeners, 3)
	assert.Equal(t, mesh.Listener{Name: "http", Protocol: mesh.ListenHTTP}, listeners[0])
	assert.Equal(t, mesh.Listener{
		Name: "edge/a", Protocol: mesh.ListenHTTPS, Hostnames: []string{"*.shop.test", "shop.test"},
		Certificates: []mesh.Certificate{{
			ID:    mesh.ID{Namespace: "edge", Name: "a"},
			Chain: []byte(good.CertPEM + authority.CertPEM),
			Key:   []byte(good.KeyPEM),
		}},
	}, listeners[1])
	assert.Equal(t, []string{"b.test"}, listeners[2].Hostnames)
	assert.Equal(t, []string{"b name-claimed"}, gatewayView(model))

	weak, err := rsa.GenerateKey(rand.Reader, 1024)
	require.NoError(t, err)
	_, edwards, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	staple := pkix.Extension{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 1, 24}, Value: []byte{0x30, 3, 2, 1, 5}}
	for cause, pair := range map[string]*testcert.Pair{
		"PEM":            {},
		"does not match": {CertPEM: good.CertPEM, KeyPEM: authority.KeyPEM},
		"certificate 2":  {CertPEM: good.CertPEM + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n", KeyPEM: good.KeyPEM},
		"no DNS name":    authority.Issue(t),
		"2,048":          authority.Sign(t, &x509.Certificate{DNSNames: names}, weak),
		"ECDSA":          authority.Sign(t, &x509.Certificate{DNSNames: names}, edwards),
		"OCSP":           authority.Sign(t, &x509.Certificate{DNSNames: names, ExtraExtensions: []pkix.Extension{staple}}, nil),
	} {
		model := compile(pair.SecretYAML("edge/a") + good.SecretYAML("edge/b"))
		require.Equal(t, []string{"a bad-certificate"}, gatewayView(model), cause)
		assert.Contains(t, model.Diagnostics()[0].Cause, cause)
		assert.Len(t, model.Gateway(mesh.DefaultGateway).Certificates(), 1)
	}
}

func TestChangedNamesAGatewayOnlyWhenItsListenersDiffer(t *testing.T) {
	compiler, authority := pipeline.NewCompiler(gatewayOptions()), testcert.NewAuthority(t)
	apply := func(yaml string) []mesh.ID {
		_, changed := compiler.Apply(object.Added(gatewayObjects(t, yaml)))
		return changed.Gateways
	}
	first, renewed := authority.Issue(t, "shop.test"), authority.Issue(t, "shop.test")
	want := []mesh.ID{mesh.DefaultGateway}

	model, changed := compiler.Apply(nil)
	assert.Equal(t, want, changed.Gateways, "the first model creates it")
	assert.Equal(t, []*mesh.Gateway{model.Gateway(mesh.DefaultGateway)}, slices.Collect(model.Gateways()))
	assert.Equal(t, want, apply(first.SecretYAML("edge/a")))
	assert.Empty(t, apply(first.SecretYAML("edge/a")), "the same certificate")
	assert.Empty(t, apply(renewed.SecretYAML("edge/b")), "a Secret that loses all its names")
	assert.Empty(t, apply(renewed.SecretYAML("shop/a")), "a Secret of another namespace")
	assert.Empty(t, apply(gatewayYAML("RouteSet", "shop/web", "shop.test", "routes: [{respond: {status: 200}}]")))
	assert.Equal(t, want, apply(renewed.SecretYAML("edge/a")))
}
