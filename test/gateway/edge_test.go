package gateway

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routeset/xds/internal/testing/testbed"
	"github.com/routeset/xds/internal/testing/testcert"
)

const guardedRoutes = `routes:
- {matches: [{path: {segmentPrefix: /api/admin}}], respond: {status: 403}}
- {matches: [{path: {prefix: /files/a%2Fb}}], respond: {status: 201}}
- {to: [{service: web}], requestHeaders: {set: [X-Auth-User=nobody], remove: [x-role]}}`

func TestOrdinaryTraffic(t *testing.T) {
	t.Parallel()
	const site = "http://shop.test"
	web := testbed.StartBackend(t, "shop/web")
	server := testbed.Serve(t, testbed.MeshYAML(web)+published("shop/site", "shop.test", guardedRoutes), "--gateway-allow=shop=shop.test")
	inEveryMode(t, func(t *testing.T, m mode) {
		gateway := m.gateway(t, server)
		for _, path := range []string{"/api/projects/group%2Fname", "/a//b//", "//a", "/proxy/https://example.com/x?u=//y", "/dir%5Cfile"} {
			assert.Equal(t, path, gateway.Get(t, site+path).Echo.Path)
		}
		assert.Equal(t, "/b//c%2Fd", gateway.Get(t, site+"/a/../b//%63%2Fd").Echo.Path)
		for path, want := range map[string]int{
			"/api/admin//x": 403, "/api/admin/x%2Fy": 403,
			"/api%2Fadmin": 400, "/api%2fadmin": 400, "/api%5Cadmin": 400, "/api//admin": 400, "//api/admin": 400, "/api/%2Fadmin": 400,
			"/api/admin%2Fx": 400, `/api/\admin`: 400, "/x/..%2Fapi/admin": 400, "/files/a%2Fb": 400,
			// This is the guarded path only to a backend that decodes %2F and leaves %5C.
			"/api%2Fadmin%2F%5C": 400,
		} {
			assert.Equal(t, want, gateway.Get(t, site+path).Status, path)
		}

		forged := []string{
			"Forwarded", "X-Forwarded-Host", "X-Forwarded-Port", "X-Forwarded-Prefix", "X-Forwarded-Ssl", "X-Real-IP", "X_Real_IP",
			"X_Forwarded_For", "X-Forwarded_Proto", "x_forwarded-host", "x_request_id", "x_envoy_internal", "x_mirror", "X_Auth_User", "x_role",
		}
		lines := []string{"api_key: 7", "X_Auth_Users: all"}
		for _, name := range forged {
			lines = append(lines, name+": forged")
		}
		for _, http2 := range []bool{false, true} {
			got := gateway.Request(t, testbed.Request{URL: site + "/", Header: lines, HTTP2: http2}).Echo.Header
			assert.Equal(t, []string{"7", "all", "nobody"}, []string{got.Get("api_key"), got.Get("X_Auth_Users"), got.Get("X-Auth-User")})
			assert.NotContains(t, fmt.Sprint(got), "forged")
		}
	})
}

func TestBehindABalancerThatEndsTLS(t *testing.T) {
	t.Parallel()
	web := testbed.StartBackend(t, "shop/web")
	server := testbed.Serve(t, testbed.MeshYAML(web)+published("shop/site", "shop.test", `routes:
- {matches: [{scheme: {exact: http}}], redirect: {scheme: https}}
- {matches: [{path: {exact: /old}}], redirect: {path: /new}}
- to: [{service: web}]`), "--gateway-allow=shop=shop.test")
	inEveryMode(t, func(t *testing.T, m mode) {
		gateway := m.gateway(t, server, "--trusted-hops=1")
		for _, http2 := range []bool{false, true} {
			get := func(path string, header ...string) testbed.Reply {
				return gateway.Request(t, testbed.Request{URL: "http://shop.test" + path, Header: header, HTTP2: http2})
			}
			assert.Equal(t, "https://shop.test/", get("/").Header.Get("Location"))
			assert.Equal(t, "https://shop.test/", get("/", "X-Forwarded-Proto: http").Header.Get("Location"))
			assert.Equal(t, "https://shop.test/new", get("/old", "X-Forwarded-Proto: https").Header.Get("Location"))

			got := get("/", "X-Forwarded-Proto: https", "X-Forwarded-For: 198.51.100.9, 192.0.2.7", "X-Forwarded-Host: forged").Echo.Header
			assert.Equal(t, "https", got.Get("X-Forwarded-Proto"))
			assert.Equal(t, "192.0.2.7", got.Get("X-Envoy-External-Address"))
			assert.Empty(t, got.Get("X-Forwarded-Host"))
		}
	})
}

// dialAs opens a connection as a balancer does for a caller.
func dialAs(t *testing.T, caller, addr string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	_, err = fmt.Fprintf(conn, "PROXY TCP4 %s 203.0.113.1 40000 80\r\n", caller)
	require.NoError(t, err)
	return conn
}

// echoOver sends one request, and returns what the backend received.
func echoOver(t *testing.T, conn net.Conn) (echo testbed.Echo) {
	t.Helper()
	_, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: shop.test\r\n\r\n")
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	require.NoError(t, json.NewDecoder(response.Body).Decode(&echo))
	return echo
}

func TestProxyProtocolAndDefaultCertificate(t *testing.T) {
	t.Parallel()
	authority, web := testcert.NewAuthority(t), testbed.StartBackend(t, "shop/web")
	named, fallback := authority.Issue(t, "shop.test"), authority.Sign(t, &x509.Certificate{IPAddresses: []net.IP{{127, 0, 0, 1}}}, nil)
	server := testbed.Serve(t, testbed.MeshYAML(web)+published("shop/site", "shop.test", "routes: [{to: [{service: web}]}]")+
		named.SecretYAML("edge/shop")+fallback.SecretYAML("edge/any"), append(secureFlags(t, authority), "--gateway-default-certificate=any")...)
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	inEveryMode(t, func(t *testing.T, m mode) {
		secure := testbed.FreeAddr(t)
		gateway := m.gateway(t, server, append(authority.BootstrapFlags(t, "edge/gateway"), "--listen-tls", secure, "--proxy-protocol")...)
		assert.Equal(t, "192.0.2.7", echoOver(t, dialAs(t, "192.0.2.7", gateway.Addr)).Header.Get("X-Forwarded-For"))
		_, err := gateway.Do(t.Context(), testbed.Request{URL: "http://shop.test/"})
		require.Error(t, err, "a connection without the header is closed")

		// Go sends no SNI for an address.
		for name, want := range map[string]*testcert.Pair{"shop.test": named, "127.0.0.1": fallback} {
			conn := tls.Client(dialAs(t, "192.0.2.8", secure), &tls.Config{ServerName: name, RootCAs: roots})
			assert.Equal(t, "192.0.2.8", echoOver(t, conn).Header.Get("X-Envoy-External-Address"))
			assert.True(t, want.Leaf.Equal(conn.ConnectionState().PeerCertificates[0]), name)
		}
	})
}
