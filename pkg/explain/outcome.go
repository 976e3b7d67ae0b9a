package explain

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/code"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// Reason says why the proxy answers by itself.
type Reason string

// The reasons.
const (
	BadPath        Reason = "bad-path"
	UnknownHost    Reason = "unknown-host"
	NoRule         Reason = "no-rule"
	InvalidRule    Reason = "invalid-rule"
	UpgradeRefused Reason = "upgrade-refused"
	DotSegment     Reason = "dot-segment"
	Preflight      Reason = "cors-preflight"
	Aborted        Reason = "fault"
	Responded      Reason = "respond"
	Redirected     Reason = "redirect"
	Unresolved     Reason = "unresolved-destination"
	NoEndpoints    Reason = "no-endpoints"
)

// Outcome is what becomes of a request. It holds only what applies to that request.
type Outcome struct {
	// Status is set if the proxy always answers by itself, and always alike.
	Status   int    `json:"status,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
	Location string `json:"location,omitempty"`
	// Body is that of a rule's respond.
	Body string `json:"body,omitempty"`

	// Path, with its query, Host and Headers are as the backend sees them. Headers leaves out those that Envoy always adds.
	Path         string              `json:"path,omitempty"`
	Host         string              `json:"host,omitempty"`
	Headers      map[string][]string `json:"headers,omitempty"`
	Destinations []Destination       `json:"destinations,omitempty"`

	RequestHeaders  HeaderEdits `json:"requestHeaders,omitzero"`
	ResponseHeaders HeaderEdits `json:"responseHeaders,omitzero"`
	// CORS holds the headers that the rule's policy puts on the response.
	CORS map[string]string `json:"cors,omitempty"`
	// Sticky is the key that picks the side of a split, and Hash the one that picks the endpoint.
	Sticky        v1beta1.HashKey `json:"sticky,omitzero"`
	Hash          v1beta1.HashKey `json:"hash,omitzero"`
	TimeoutMillis int64           `json:"timeoutMillis,omitempty"`
	Retry         Retry           `json:"retry,omitzero"`
	Fault         Fault           `json:"fault,omitzero"`
	Mirrors       []Destination   `json:"mirrors,omitempty"`
}

// Retry is the retry policy for one request's method.
type Retry struct {
	Attempts int `json:"attempts"`
	// On lists what is retried besides a request that never reached the backend.
	On []string `json:"on,omitempty"`
	// TimeoutMillis bounds each try.
	TimeoutMillis int64           `json:"timeoutMillis,omitempty"`
	Backoff       v1beta1.Backoff `json:"backoff,omitzero"`
}

// Fault is what is injected ahead of the rule's action.
type Fault struct {
	DelayPercent float64 `json:"delayPercent,omitempty"`
	DelayMillis  int64   `json:"delayMillis,omitempty"`
	AbortPercent float64 `json:"abortPercent,omitempty"`
	// Status is an aborted request's HTTP status. A gRPC call gets 200, and GRPCStatus if the rule names one.
	Status     int    `json:"status,omitempty"`
	GRPCStatus string `json:"grpcStatus,omitempty"`
}

func answer(status int, reason Reason) Outcome { return Outcome{Status: status, Reason: reason} }

// outcome goes through a route's actions in the order of the proxy's filters.
func (r *request) outcome(m *mesh.Model, route *mesh.Route, match *mesh.Match) Outcome {
	edit := editFor(route.Rule, match.Path, r.path)
	switch {
	case route.DenyWebsocket && r.headers["upgrade"] != nil:
		return answer(http.StatusForbidden, UpgradeRefused)
	case edit.Refuse:
		return answer(http.StatusBadRequest, DotSegment)
	case route.Invalid:
		return answer(route.Respond.Status, InvalidRule)
	case route.Index < 0 && route.Respond != nil:
		return answer(route.Respond.Status, NoRule)
	}
	o := Outcome{ResponseHeaders: editsOf(route.Response)}
	var preflight bool
	if o.CORS, preflight = r.cors(route.CORS); preflight {
		o.Status, o.Reason = http.StatusOK, Preflight
		return o
	}
	switch o.Fault = r.fault(route.Fault); {
	case o.Fault.AbortPercent == 100:
		o.Status, o.Reason = o.Fault.Status, Aborted
	case route.Respond != nil:
		o.Status, o.Reason, o.Body = route.Respond.Status, Responded, route.Respond.Body
	case route.Redirect != nil:
		o.Status, o.Reason, o.Location = route.Redirect.Code, Redirected, r.location(route.Redirect, edit)
	default:
		r.forward(&o, m, route, edit)
	}
	return o
}

func (r *request) forward(o *Outcome, m *mesh.Model, route *mesh.Route, edit mesh.PathEdit) {
	o.Path, o.Host = apply(edit, r.path)+r.query, r.authority
	if route.Rewrite.Host != "" {
		o.Host = route.Rewrite.Host
	}
	o.Headers, o.RequestHeaders = r.headers.edited(route.Request), editsOf(route.Request)
	o.Destinations = r.destinations(m, route.Shares)
	o.Sticky, o.Hash = route.Sticky, route.Hash
	o.TimeoutMillis, o.Retry = route.Timeout.Milliseconds(), r.retry(route.Retry)
	if length, _ := strconv.ParseInt(r.headers.first("content-length"), 10, 64); length <= mesh.BufferLimit {
		for _, mirror := range route.Mirrors {
			o.Mirrors = append(o.Mirrors, r.destination(m, mesh.Share{Backend: mirror.Backend, Fraction: mirror.Percent / 100}))
		}
	}
	first := o.Destinations[0]
	if !slices.ContainsFunc(o.Destinations, func(d Destination) bool { return d.Status != first.Status }) {
		o.Status, o.Reason = first.Status, first.Reason
	}
}

func (r *request) retry(policy *mesh.Retry) Retry {
	if policy == nil {
		return Retry{Attempts: mesh.DefaultRetries}
	}
	out := Retry{Attempts: policy.Attempts, TimeoutMillis: policy.Timeout.Milliseconds()}
	if policy.Attempts == 0 {
		return out
	}
	out.Backoff = v1beta1.Backoff{BaseMillis: int(policy.Base.Milliseconds()), MaxMillis: int(policy.Max.Milliseconds())}
	if policy.IdempotentOnly && !slices.Contains(mesh.IdempotentMethods, r.method) {
		return out
	}
	for _, status := range policy.On.Statuses {
		out.On = append(out.On, strconv.Itoa(int(status)))
	}
	for _, status := range policy.On.GRPCStatuses {
		out.On = append(out.On, grpcName(status))
	}
	if policy.On.Any5xx {
		out.On = append(out.On, "5xx")
	}
	if policy.On.Reset {
		out.On = append(out.On, "reset")
	}
	slices.Sort(out.On)
	return out
}

func (r *request) fault(f mesh.Fault) Fault {
	out := Fault{DelayPercent: f.DelayPercent, DelayMillis: f.Delay.Milliseconds(), AbortPercent: f.AbortPercent, Status: int(f.HTTPStatus)}
	if f.GRPC && r.isGRPC() {
		out.Status, out.GRPCStatus = http.StatusOK, grpcName(f.GRPCStatus)
	}
	return out
}

// cors returns the headers that a policy adds to the response, and whether the proxy answers the request as a preflight.
func (r *request) cors(policy *mesh.CORS) (added map[string]string, preflight bool) {
	origin := r.headers.first("origin")
	if policy == nil || origin == "" || !slices.ContainsFunc(policy.Origins, func(m mesh.Matcher) bool { return holds(m, origin) }) {
		return nil, false
	}
	added = map[string]string{"access-control-allow-origin": origin}
	set := func(name string, values ...string) {
		if len(values) > 0 {
			added["access-control-"+name] = strings.Join(values, ",")
		}
	}
	if policy.Credentials {
		set("allow-credentials", "true")
	}
	set("expose-headers", policy.Expose...)
	if r.method != http.MethodOptions || r.headers.first("access-control-request-method") == "" {
		return added, false
	}
	set("allow-methods", policy.Methods...)
	set("allow-headers", policy.Headers...)
	if policy.MaxAgeSeconds > 0 {
		set("max-age", strconv.Itoa(policy.MaxAgeSeconds))
	}
	return added, true
}

func grpcName(status uint32) string { return code.Code(status).String() }
