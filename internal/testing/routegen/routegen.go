// Package routegen makes random RouteSets and requests for property tests.
// Both draw on one small vocabulary, so that requests often meet conditions or narrowly miss them.
package routegen

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/frontend/routeset"
	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/manifest"
	"github.com/routeset/xds/pkg/mesh"
)

// Namespace holds the generated RouteSets.
const Namespace = "shop"

// Services are what the generated rules send traffic to.
const Services = `---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: a}, spec: {ports: [{name: http, port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: b}, spec: {ports: [{name: http, port: 8080}, {name: tcp, port: 9000}]}}
---
{apiVersion: v1, kind: Service, metadata: {namespace: depot, name: c}, spec: {ports: [{name: http, port: 80}]}}
`

var destinations = []v1beta1.Destination{
	{Service: "a"}, {Service: "a", Revision: "v1"}, {Service: "a", Revision: "v2"}, {Service: "b"}, {Service: "b", Port: 8080},
	{Service: "c", Stack: "depot"},
}

var oddDestinations = []v1beta1.Destination{{Service: "a", Revision: "v3"}, {Service: "b", Port: 9000}, {Service: "absent"}, {}}

var destinationEdits = []v1beta1.HeaderEdits{{Set: []string{"x-a=own"}}, {Add: []string{"X-B=own"}}, {Remove: []string{"x-a", "x-b"}}}

// Gen is a seeded generator. It is not safe for concurrent use.
type Gen struct{ *rand.Rand }

// New returns the generator of a seed.
func New(seed uint64) Gen { return Gen{rand.New(rand.NewPCG(seed, 0))} }

// Pick returns one of the choices.
func Pick[T any](g Gen, choices ...T) T { return choices[g.IntN(len(choices))] }

// Chance is true so many times in a hundred.
func (g Gen) Chance(percent int) bool { return g.IntN(100) < percent }

func maybe[T any](g Gen, percent int, value T) (zero T) {
	if g.Chance(percent) {
		return value
	}
	return zero
}

func several[T any](g Gen, most int, one func() T) []T {
	var all []T
	for range g.IntN(most + 1) {
		all = append(all, one())
	}
	return all
}

// Compile builds the model of valid manifests, in which any RouteSet may be published.
func Compile(yaml string) (*mesh.Model, error) {
	objects, findings, err := manifest.Load([]string{"-"}, manifest.Options{Stdin: strings.NewReader(yaml)})
	options := mesh.DefaultOptions()
	options.Gateway.Grants = []mesh.Grant{{Namespace: "*", Domain: "*.example"}}
	model := pipeline.Model(options, false, objects)
	findings = append(findings, model.Invalid()...)
	if len(findings) > 0 {
		return nil, errors.New(findings[0].String())
	}
	return model, err
}

// YAML is a RouteSet with the given spec, published as NAME.example.
func YAML(name string, spec v1beta1.RouteSetSpec) string {
	text, _ := json.Marshal(spec) // The API's types always encode.
	return fmt.Sprintf("---\n{apiVersion: rio.cattle.io/v1beta1, kind: RouteSet, "+
		"metadata: {namespace: %s, name: %s, annotations: {%s: %[2]s.example}}, spec: %[4]s}\n",
		Namespace, name, routeset.PublicDomainAnnotation, text)
}

// Spec returns a valid spec.
func (g Gen) Spec() v1beta1.RouteSetSpec {
	return v1beta1.RouteSetSpec{Routes: append(several(g, 5, g.Rule), g.Rule())}
}

// Rule returns a valid rule.
func (g Gen) Rule() v1beta1.RouteSpec {
	for {
		rule := g.action()
		if g.Chance(90) {
			rule.Matches = append(several(g, 1, g.Match), g.Match())
		}
		set := v1beta1.RouteSet{Spec: v1beta1.RouteSetSpec{Routes: []v1beta1.RouteSpec{rule}}}
		set.Name = "probe"
		if len(set.Validate()) == 0 {
			return rule
		}
	}
}

// Match returns a match with at least one condition.
func (g Gen) Match() v1beta1.Match {
	m := v1beta1.Match{
		Path:       maybe(g, 60, g.pathMatch()),
		Scheme:     maybe(g, 4, g.stringMatch([]string{"http", "https", "h"}, "https?", "HTTP")),
		Method:     maybe(g, 15, g.stringMatch([]string{"GET", "post", "P", "OPTIONS"}, "GET|PUT", "(?i)p.*", "get")),
		Headers:    maybe(g, 22, g.named(headerNames)),
		NotHeaders: maybe(g, 12, g.named(headerNames)),
		Cookies:    maybe(g, 14, g.named(keys)),
		Query:      maybe(g, 14, g.named(keys)),
		Port:       maybe(g, 12, Pick(g, 80, 8080)),
		From: maybe(g, 12, v1beta1.ServiceSource{
			Service: Pick(g, "", "front", "batch"), Stack: Pick(g, "", "", "shop", "depot"), Revision: Pick(g, "", "", "v1", mesh.Latest),
		}),
	}
	if g.Chance(3) {
		m.Headers = map[string]v1beta1.StringMatch{"Host": g.stringMatch([]string{"h", "H"}, `.*\.shop`, `.*:8080`, `[a-z0-9]+`)}
	}
	if reflect.DeepEqual(m, v1beta1.Match{}) {
		return g.Match()
	}
	return m
}

func (g Gen) stringMatch(literals []string, patterns ...string) v1beta1.StringMatch {
	literal := Pick(g, literals...)
	return Pick(g, v1beta1.StringMatch{Exact: &literal}, v1beta1.StringMatch{Prefix: &literal},
		v1beta1.StringMatch{Regexp: new(Pick(g, patterns...))})
}

func (g Gen) pathMatch() v1beta1.PathMatch {
	if g.Chance(25) {
		return v1beta1.PathMatch{SegmentPrefix: new(Pick(g, paths...))}
	}
	if g.Chance(30) {
		return v1beta1.PathMatch{StringMatch: v1beta1.StringMatch{Prefix: new(Pick(g, "/", "/a", "/a/", "/b"))}}
	}
	return v1beta1.PathMatch{
		StringMatch: g.stringMatch(paths, `/a.*`, `/[ab]/?`, `/a|/b/.+`, `(?i)/A/.*`, `.*%[0-9A-F]{2}.*`, `/[^/]+`, `^/a$`, `.*\bb`, `/...`),
	}
}

func (g Gen) named(names []string) map[string]v1beta1.StringMatch {
	all := map[string]v1beta1.StringMatch{}
	for range Pick(g, 1, 1, 1, 2) {
		all[Pick(g, names...)] = maybe(g, 75, g.stringMatch(literals,
			`.*`, `.+`, `.`, `..`, `[0-9]+`, `1|x`, `x.*`, `(?i)X`, `é`, `\xe9`, `[^1]*`, `.*,.*`, `\pL+`))
	}
	return all
}

func (g Gen) destination() v1beta1.Destination {
	if g.Chance(10) {
		return Pick(g, oddDestinations...)
	}
	return Pick(g, destinations...)
}

func (g Gen) action() v1beta1.RouteSpec {
	r := v1beta1.RouteSpec{
		Rewrite:         maybe(g, 50, g.rewrite()),
		Websocket:       maybe(g, 20, new(g.Chance(30))),
		AddHeaders:      maybe(g, 20, several(g, 2, g.edit)),
		RequestHeaders:  maybe(g, 20, g.edits()),
		ResponseHeaders: maybe(g, 20, g.edits()),
		CORS:            maybe(g, 15, g.cors()),
		Sticky:          maybe(g, 8, Pick(g, v1beta1.HashKey{Cookie: "k"}, v1beta1.HashKey{Header: "x-a"})),
		RouteTraffic:    g.traffic(),
	}
	switch n := g.IntN(100); {
	case n < 20:
		r.Redirect = v1beta1.Redirect{
			Host: maybe(g, 30, Pick(g, hosts...)), Scheme: maybe(g, 30, Pick(g, "http", "https")),
			Port: maybe(g, 20, Pick(g, 80, 443, 8443)), Code: maybe(g, 30, Pick(g, 302, 303, 307, 308)),
			Path: maybe(g, 35, Pick(g, "/new", "new", "/new?z=1", "/n%20é", "//x", "/n#top", "?z=1")), Prefix: maybe(g, 45, Pick(g, targets...)),
		}
	case n < 30:
		r.Respond = v1beta1.Response{Status: Pick(g, 200, 201, 302, 404, 418, 503), Body: Pick(g, "", "closed\n", "100% é")}
	default:
		for range Pick(g, 1, 1, 1, 2, 3) {
			r.To = append(r.To, v1beta1.WeightedDestination{
				Destination: g.destination(), Weight: maybe(g, 30, new(Pick[int64](g, 0, 10, 50, 100))),
				RequestHeaders: maybe(g, 10, Pick(g, destinationEdits...)), ResponseHeaders: maybe(g, 10, Pick(g, destinationEdits...)),
			})
		}
	}
	return r
}

func (g Gen) rewrite() v1beta1.Rewrite {
	r := Pick(g, v1beta1.Rewrite{}, v1beta1.Rewrite{Path: Pick(g, targets...)}, v1beta1.Rewrite{Path: Pick(g, targets...)},
		v1beta1.Rewrite{FullPath: Pick(g, targets...)},
		v1beta1.Rewrite{Regexp: v1beta1.RegexpRewrite{
			Pattern:      Pick(g, `^/a(.*)$`, `(b)`, `/([^/]*)`, `(a*)`, `^/(a)|(b)$`, `(%..)`, `^(.*)$`),
			Substitution: Pick(g, `/z\1`, `\1`, `\0\1`, `/$1`, ``, `/é`),
		}})
	r.Host = maybe(g, 25, Pick(g, hosts...))
	return r
}

func (g Gen) edit() string {
	return Pick(g, editedNames...) + "=" + Pick(g, "1", "", "a=b", "50%", "%REQ(x-a)%", "é", " x ")
}

func (g Gen) edits() v1beta1.HeaderEdits {
	return v1beta1.HeaderEdits{
		Remove: several(g, 1, func() string { return Pick(g, editedNames...) }), Set: several(g, 2, g.edit), Add: several(g, 2, g.edit),
	}
}

func (g Gen) cors() v1beta1.CORS {
	patterns := []string{`https://.*\.example`, `.*`, `[^/]+`}
	return v1beta1.CORS{
		AllowOrigins: []v1beta1.StringMatch{
			Pick(g, v1beta1.StringMatch{Exact: new("*")}, g.stringMatch([]string{origins[0], "https://"}, patterns...)),
		},
		AllowMethods:  maybe(g, 50, Pick(g, []string{"GET", "PUT"}, []string{"*"})),
		AllowHeaders:  maybe(g, 50, Pick(g, []string{"x-a", "x-b"}, []string{"*"})),
		ExposeHeaders: maybe(g, 50, []string{"x-b"}), MaxAgeSeconds: maybe(g, 50, 60), AllowCredentials: g.Chance(50),
	}
}

func (g Gen) traffic() v1beta1.RouteTraffic {
	mirror := func() v1beta1.Mirror {
		return v1beta1.Mirror{Destination: g.destination(), Percentage: maybe(g, 50, new(Pick(g, 0, 50.0)))}
	}
	return v1beta1.RouteTraffic{
		Fault: maybe(g, 12, v1beta1.Fault{
			Percentage: Pick(g, 0, 50, 100, 100, 100), DelayMillis: maybe(g, 20, 1), AbortPercentage: maybe(g, 15, new(Pick(g, 0, 100.0))),
			Abort: Pick(g, v1beta1.Abort{}, v1beta1.Abort{HTTPStatus: Pick(g, 200, 418, 503)},
				v1beta1.Abort{GRPCStatus: Pick(g, "UNAVAILABLE", "5", "OK")}, v1beta1.Abort{HTTP2Status: "CANCEL"}),
		}),
		Mirror:        maybe(g, 8, g.destination()),
		Mirrors:       maybe(g, 8, several(g, 2, mirror)),
		TimeoutMillis: maybe(g, 15, Pick(g, 120_000, 180_000)),
		Retry: maybe(g, 25, v1beta1.Retry{
			Attempts: maybe(g, 70, new(g.IntN(4))), TimeoutMillis: maybe(g, 30, 100_000),
			Conditions: maybe(g, 50, several(g, 2, func() string { return Pick(g, "503", "409", "5xx", "reset", "UNAVAILABLE") })),
			Backoff:    maybe(g, 70, v1beta1.Backoff{BaseMillis: 1}),
		}),
	}
}
