package translate

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/routeset/xds/pkg/mesh"
)

// routeName is what access logs call a rule: NAMESPACE/ROUTESET[NAME or INDEX].
func routeName(h *mesh.Host, rule *mesh.Rule) string {
	id := h.ID
	if h.RouteSet != nil && rule.Index >= 0 {
		id = mesh.ID{Namespace: h.RouteSet.Namespace, Name: h.RouteSet.Name}
	}
	return id.String() + "[" + cmp.Or(rule.Name, strconv.Itoa(rule.Index)) + "]"
}

// routes spells out one match of a rule. It takes several Envoy routes where
// the rule treats some of its requests differently, the narrowest first.
func routes(name string, r *mesh.Route, m *mesh.Match, port uint16) []*routev3.Route {
	var all []*routev3.Route
	if r.DenyWebsocket {
		// Envoy checks upgrades before it has loaded a host, so its own switch would miss a first request.
		match := routeMatch(m, m.Path)
		match.Headers = append(match.Headers, websocketUpgrade())
		all = append(all, &routev3.Route{Name: name, Match: match, Action: respond(http.StatusForbidden, "this route takes no WebSockets\n")})
	}
	for _, edit := range r.PathEdits(m.Path) {
		route := &routev3.Route{Name: name, Match: routeMatch(m, edit.Path)}
		if edit.Refuse {
			route.Action = respond(http.StatusBadRequest, "the rewritten path would hold a dot segment\n")
			all = append(all, route)
			continue
		}
		switch {
		case r.Respond != nil:
			route.Action = respond(r.Respond.Status, r.Respond.Body)
		case r.Redirect != nil:
			route.Action = &routev3.Route_Redirect{Redirect: redirectAction(r.Redirect, edit, port)}
		default:
			route.Action = &routev3.Route_Route{Route: routeAction(r, edit)}
			route.RequestHeadersToAdd, route.RequestHeadersToRemove = headersToAdd(r.Request), r.Request.Remove
		}
		route.ResponseHeadersToAdd, route.ResponseHeadersToRemove = headersToAdd(r.Response), r.Response.Remove
		if r.Invalid {
			route.ResponseHeadersToAdd = reason("invalid-rule")
		}
		if r.CORS != nil {
			setFilter(route, corsFilter, corsPolicy(r.CORS))
		}
		if r.Fault != (mesh.Fault{}) {
			setFilter(route, faultFilter, httpFault(r.Fault, false))
		}
		for _, narrow := range originCases(route, r.CORS) {
			all = append(all, specialCases(narrow, r, m)...)
		}
	}
	return all
}

// specialCases puts a narrower copy of the route ahead of it for each kind of request that needs one.
func specialCases(general *routev3.Route, r *mesh.Route, m *mesh.Match) []*routev3.Route {
	all := []*routev3.Route{general}
	fork := func(narrow func(*routev3.Route)) {
		forked := make([]*routev3.Route, 0, 2*len(all))
		for _, route := range all {
			special := proto.CloneOf(route)
			narrow(special)
			forked = append(forked, special, route)
		}
		all = forked
	}
	if r.Fault.GRPC {
		// A gRPC abort would give any other caller 200.
		fork(func(route *routev3.Route) {
			route.Match.Grpc = &routev3.RouteMatch_GrpcRouteMatchOptions{}
			setFilter(route, faultFilter, httpFault(r.Fault, true))
		})
	}
	if general.GetRoute() == nil {
		return all
	}
	if retry := r.Retry; retry != nil && retry.IdempotentOnly {
		widen := func(route *routev3.Route) { route.GetRoute().RetryPolicy = retryPolicy(retry, retry.On) }
		if idempotent := idempotentMethods(); m.Method.Kind != mesh.Exact {
			fork(func(route *routev3.Route) {
				route.Match.Headers = append(route.Match.Headers, headerMatcher(":method", idempotent))
				widen(route)
			})
		} else if idempotent.Func()(m.Method.Value) {
			for _, route := range all {
				widen(route)
			}
		}
	}
	if len(r.Mirrors) > 0 {
		// A mirror that stops reading would stall a body that outgrows the buffer.
		fork(func(route *routev3.Route) {
			route.Match.Headers = append(route.Match.Headers, rangeMatcher("content-length", mesh.BufferLimit+1, math.MaxInt64))
			route.GetRoute().RequestMirrorPolicies = nil
		})
	}
	if cookie := r.Hash.Cookie; cookie != "" {
		// Envoy makes its own cookie too late for a split. The request's ID serves as the key, and as the cookie from then on.
		fork(func(route *routev3.Route) {
			route.Match.Cookies = append(route.Match.Cookies, &routev3.CookieMatcher{
				Name: cookie, StringMatch: stringMatcher(mesh.Matcher{Kind: mesh.Regexp, Value: ".+"}), InvertMatch: true,
			})
			route.GetRoute().HashPolicy = hashByHeader("x-request-id")
			route.ResponseHeadersToAdd = append(route.ResponseHeadersToAdd, &corev3.HeaderValueOption{
				Header: &corev3.HeaderValue{Key: "set-cookie", Value: plainText(cookie) + "=%REQ(x-request-id)%; Path=/; HttpOnly"},
			})
		})
	}
	return all
}

func idempotentMethods() mesh.Matcher {
	return mesh.Matcher{Kind: mesh.Regexp, Value: strings.Join(mesh.IdempotentMethods, "|")}
}

func setFilter(route *routev3.Route, filter string, config proto.Message) {
	if route.TypedPerFilterConfig == nil {
		route.TypedPerFilterConfig = map[string]*anypb.Any{}
	}
	route.TypedPerFilterConfig[filter] = Pack(config)
}

func respond(status int, body string) *routev3.Route_DirectResponse {
	action := &routev3.DirectResponseAction{Status: uint32(status)}
	if body != "" {
		action.Body = inline(body)
	}
	return &routev3.Route_DirectResponse{DirectResponse: action}
}

var redirectCodes = map[int]routev3.RedirectAction_RedirectResponseCode{
	http.StatusMovedPermanently:  routev3.RedirectAction_MOVED_PERMANENTLY,
	http.StatusFound:             routev3.RedirectAction_FOUND,
	http.StatusSeeOther:          routev3.RedirectAction_SEE_OTHER,
	http.StatusTemporaryRedirect: routev3.RedirectAction_TEMPORARY_REDIRECT,
	http.StatusPermanentRedirect: routev3.RedirectAction_PERMANENT_REDIRECT,
}

func redirectAction(r *mesh.Redirect, edit mesh.PathEdit, port uint16) *routev3.RedirectAction {
	action := &routev3.RedirectAction{HostRedirect: r.Host, PortRedirect: uint32(r.PortFor(port)), ResponseCode: redirectCodes[r.Code]}
	if r.Scheme != "" {
		action.SchemeRewriteSpecifier = &routev3.RedirectAction_SchemeRedirect{SchemeRedirect: r.Scheme}
	}
	switch path := cmp.Or(r.Path, edit.Whole); {
	case path != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_PathRedirect{PathRedirect: path}
	case edit.Prefix != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_PrefixRewrite{PrefixRewrite: edit.Prefix}
	case edit.Regexp.Pattern != "":
		action.PathRewriteSpecifier = &routev3.RedirectAction_RegexRewrite{RegexRewrite: substitute(edit.Regexp.Pattern, edit.Regexp.Substitution)}
	}
	return action
}

// plainText keeps Envoy from reading a value as a format.
func plainText(value string) string { return strings.ReplaceAll(value, "%", "%%") }

func headersToAdd(edits mesh.HeaderEdits) []*corev3.HeaderValueOption {
	var all []*corev3.HeaderValueOption
	add := func(headers []mesh.Header, action corev3.HeaderValueOption_HeaderAppendAction) {
		for _, h := range headers {
			all = append(all, &corev3.HeaderValueOption{
				Header: &corev3.HeaderValue{Key: h.Name, Value: plainText(h.Value)}, AppendAction: action, KeepEmptyValue: h.Value == "",
			})
		}
	}
	add(edits.Set, corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD)
	add(edits.Add, corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD)
	return all
}
