package mesh

import (
	"cmp"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routeset/xds/api/v1beta1"
)

// Rule is one rule with its defaults filled in, less its destinations.
type Rule struct {
	// Index is the rule's place among its host's rules, or -1 for what follows the last rule.
	Index  int
	Name   string
	Origin Origin
	// Matches has at least one entry.
	Matches []Match
	// Invalid rules keep only their valid conditions, and Respond with 500.
	Invalid bool

	// At most one of Respond and Redirect is set. With neither, the request is forwarded.
	Respond  *Response
	Redirect *Redirect

	Rewrite           Rewrite
	Request, Response HeaderEdits
	DenyWebsocket     bool
	CORS              *CORS
	Sticky            HashKey
	Fault             Fault
	// Timeout is 0 for none.
	Timeout time.Duration
	// Retry is nil for DefaultRetries of requests that never reached the backend, and of SafeMethods after a reset.
	Retry *Retry
}

var (
	defaultRule = &Rule{Index: -1, Name: "default", Matches: []Match{{}}}
	notFound    = &Rule{
		Index: -1, Name: "default", Matches: []Match{{}},
		Respond: &Response{Status: http.StatusNotFound, Body: "no rule matches this request\n"},
	}
	invalidRule = &Response{Status: http.StatusInternalServerError, Body: "the rule for this request is invalid\n"}
)

// Response is an answer that the proxy gives by itself.
type Response struct {
	Status int
	Body   string
}

// Redirect is a redirect. Empty fields keep what the request has.
type Redirect struct {
	Code   int
	Scheme string
	// Host replaces the host and the port, and Port then replaces the port.
	Host string
	Port uint16
	// Path replaces the whole path. Prefix acts as Rewrite.Path does.
	Path, Prefix string
}

// PortFor is the port to write into the Location for a caller that addressed the given one, or 0 to write none.
// A change of scheme leaves the old port behind.
func (r *Redirect) PortFor(addressed uint16) uint16 {
	if r.Port != 0 || r.Host != "" || r.Scheme == "" || addressed == DefaultPort {
		return r.Port
	}
	if r.Scheme == "https" {
		return 443
	}
	return DefaultPort
}

// HeaderEdits are applied in the order of their fields.
type HeaderEdits struct {
	Remove   []string
	Set, Add []Header
}

// Header is a lower-case name and a plain-text value.
type Header struct{ Name, Value string }

// CORS is a cross-origin policy.
type CORS struct {
	Origins                  []Matcher
	Methods, Headers, Expose []string
	MaxAgeSeconds            int
	Credentials              bool
}

func (b *builder) rules() []*Rule {
	bad := faults(b.routeSet.Problems)
	if bad.at("") || bad.at("spec") || bad.at("spec.routes") {
		return b.invalidRules()
	}
	byRule := map[string]faults{}
	for _, p := range bad {
		field, _, _ := strings.Cut(p.Field, "]")
		byRule[field+"]"] = append(byRule[field+"]"], p)
	}
	specs := RouteSetSpec(b.routeSet).Routes
	rules := make([]*Rule, len(specs))
	for i := range rules {
		spec, rule := &specs[i], b.newRule(i)
		field := rule.Origin.Field
		rule.Matches = b.matches(spec.Matches, field, byRule[field])
		rule.Invalid = len(byRule[field]) > 0
		if rule.Invalid {
			rule.Respond = invalidRule
		} else {
			rule.setActions(spec)
		}
		rules[i] = rule
	}
	return rules
}

func (b *builder) newRule(index int) *Rule {
	return &Rule{Index: index, Origin: Origin{b.routeSet.Ref, "spec.routes[" + strconv.Itoa(index) + "]"}}
}

// invalidRules stand in for a list of rules that cannot be served at all.
func (b *builder) invalidRules() []*Rule {
	rule := b.newRule(0)
	rule.Matches, rule.Invalid, rule.Respond = []Match{{}}, true, invalidRule
	return []*Rule{rule}
}

func (r *Rule) setActions(spec *v1beta1.RouteSpec) {
	r.Name = spec.Name
	if spec.Respond != (v1beta1.Response{}) {
		r.Respond = &Response{Status: cmp.Or(spec.Respond.Status, http.StatusOK), Body: spec.Respond.Body}
	}
	r.Redirect = redirect(spec.Redirect)
	r.Rewrite = rewrite(spec.Rewrite)
	r.Request = headerEdits(spec.RequestHeaders)
	r.Request.Add = append(r.Request.Add, headers(spec.AddHeaders)...)
	r.Response = headerEdits(spec.ResponseHeaders)
	r.DenyWebsocket = spec.Websocket != nil && !*spec.Websocket
	r.CORS = cors(&spec.CORS)
	r.Sticky = HashKey(spec.Sticky)
	r.Fault = fault(spec.Fault)
	r.Timeout = millis(spec.TimeoutMillis)
	r.Retry = retry(spec.Retry)
}

func millis(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func redirect(r v1beta1.Redirect) *Redirect {
	if r == (v1beta1.Redirect{}) {
		return nil
	}
	out := &Redirect{Code: cmp.Or(r.Code, http.StatusMovedPermanently), Scheme: r.Scheme, Host: r.Host, Path: r.Path, Prefix: rooted(r.Prefix)}
	if r.Path != "" && r.Path[0] != '/' {
		out.Path = "/" + r.Path
	}
	out.Port, _ = portNumber(r.Port)
	if _, port, err := net.SplitHostPort(r.Host); err == nil && out.Port != 0 {
		out.Host = strings.TrimSuffix(r.Host, ":"+port)
	}
	return out
}

func headerEdits(e v1beta1.HeaderEdits) HeaderEdits {
	out := HeaderEdits{Set: headers(e.Set), Add: headers(e.Add)}
	for _, name := range e.Remove {
		out.Remove = append(out.Remove, strings.ToLower(name))
	}
	return out
}

func headers(entries []string) []Header {
	var all []Header
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		// HTTP/2 peers refuse a value with white space around it, and HTTP/1.1 ones drop the space.
		all = append(all, Header{strings.ToLower(name), strings.Trim(value, " \t")})
	}
	return all
}

func cors(c *v1beta1.CORS) *CORS {
	if len(c.AllowOrigins) == 0 {
		return nil
	}
	out := &CORS{
		Methods: slices.Clip(c.AllowMethods), Headers: slices.Clip(c.AllowHeaders), Expose: slices.Clip(c.ExposeHeaders),
		MaxAgeSeconds: c.MaxAgeSeconds, Credentials: c.AllowCredentials,
	}
	for _, origin := range c.AllowOrigins {
		m := matcher(origin)
		if m == (Matcher{Exact, "*"}) {
			m = Matcher{}
		}
		out.Origins = append(out.Origins, m)
	}
	return out
}
