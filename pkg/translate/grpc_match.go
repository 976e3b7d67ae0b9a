package translate

import (
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"

	"github.com/routeset/xds/pkg/mesh"
)

// Some clients do not route by content type, so conditions on it are settled here.
const contentType, grpcContentType = "content-type", "application/grpc"

// hiddenFromGRPC reports whether a header is not the same in the metadata that a gRPC client routes by
// as when Envoy picks a route. The transport adds some, and Envoy adds or removes others.
func hiddenFromGRPC(h mesh.Named) bool {
	if h.Name == contentType {
		// Only the start of the value is the same for every call.
		return h.Kind == mesh.Regexp ||
			strings.HasPrefix(h.Value, grpcContentType) && h.Matcher != mesh.Matcher{Kind: mesh.Prefix, Value: grpcContentType}
	}
	return slices.Contains([]string{"host", "user-agent", "te", "x-forwarded-proto", "x-request-id"}, h.Name) ||
		strings.HasSuffix(h.Name, "-bin") ||
		slices.ContainsFunc([]string{":", "grpc-", "x-envoy-"}, func(prefix string) bool { return strings.HasPrefix(h.Name, prefix) })
}

// maxGRPCNegations bounds the negated patterns of a match, as each doubles its routes.
const maxGRPCNegations = 4

// GRPCBlindSpot names a condition that a gRPC client cannot test, or is empty.
func GRPCBlindSpot(m *mesh.Match) string {
	switch {
	case len(m.Cookies) > 0:
		return "cookies"
	case slices.ContainsFunc(m.Headers, hiddenFromGRPC):
		return "headers"
	case slices.ContainsFunc(m.NotHeaders, hiddenFromGRPC), len(m.NotHeaders) > maxGRPCNegations:
		return "notHeaders"
	}
	return ""
}

// grpcMatches spells out a match for gRPC. It gives none for one that no call meets or that a client cannot test.
func grpcMatches(m *mesh.Match) []*routev3.RouteMatch {
	if GRPCBlindSpot(m) != "" || len(m.Query) > 0 || !m.Method.Func()("POST") {
		return nil
	}
	var always []*routev3.HeaderMatcher
	for _, h := range m.Headers {
		if h.Name == contentType {
			if !h.Func()(grpcContentType) {
				return nil
			}
			continue
		}
		if h.Kind == mesh.Anything {
			// To grpc-go's test for presence, an empty value is absent.
			h.Matcher = mesh.Matcher{Kind: mesh.Regexp, Value: ".*"}
		}
		always = append(always, headerMatcher(h.Name, grouped(h.Matcher)))
	}
	alternatives := [][]*routev3.HeaderMatcher{always}
	for _, h := range m.NotHeaders {
		if h.Name == contentType {
			if h.Func()(grpcContentType) {
				return nil
			}
			continue
		}
		// gRPC fails an inverted pattern when the header is absent, so absence is a case of its own.
		cases := []mesh.Matcher{grouped(h.Matcher)}
		if h.Kind != mesh.Anything && !h.Func()("") {
			cases = append(cases, mesh.Matcher{})
		}
		var next [][]*routev3.HeaderMatcher
		for _, c := range cases {
			not := headerMatcher(h.Name, c)
			not.InvertMatch = true
			for _, headers := range alternatives {
				next = append(next, append(slices.Clip(headers), not))
			}
		}
		alternatives = next
	}
	paths := []mesh.Matcher{grouped(m.Path)}
	if m.Path.Kind == mesh.Segments {
		paths = []mesh.Matcher{{Kind: mesh.Exact, Value: m.Path.Value}, {Kind: mesh.Prefix, Value: m.Path.Value + "/"}}
	}
	var all []*routev3.RouteMatch
	for _, path := range paths {
		for _, headers := range alternatives {
			match := routeMatch(&mesh.Match{}, path)
			match.Headers, all = headers, append(all, match)
		}
	}
	return all
}

// grouped guards a regexp against clients that anchor it by adding ^ and $.
func grouped(m mesh.Matcher) mesh.Matcher {
	if m.Kind == mesh.Regexp {
		m.Value = "(?:" + m.Value + ")"
	}
	return m
}
