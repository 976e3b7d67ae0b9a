package importer

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/gatewayroute"
	"github.com/routeset/xds/api/v1beta1"
)

// ranking orders a table's entries, greatest first. Each field only settles a tie in those before it.
type ranking struct {
	// exactHost and host are the lengths of the host name that the entry is for, the first only if it has no wildcard.
	exactHost, host int
	match           gatewayroute.Rank
}

func (r ranking) compare(o ranking) int {
	return cmp.Or(cmp.Compare(o.exactHost, r.exactHost), cmp.Compare(o.host, r.host), r.match.Compare(o.match))
}

func (c *converter) httpEntries(r decoded[gateway.HTTPRoute], needsGrant bool) []entry {
	rules, f := gatewayroute.HTTPRules(r.value), r.spec().get("rules")
	var entries []entry
	for i, in := range rules {
		rule := f.at(i)
		a := c.routeAction(rule, in, needsGrant, 500)
		a.timeouts(rule, in.Timeouts, in.Retry)
		entries = append(entries, ruleEntries(c, rule, a, in.Matches, httpMatch)...)
	}
	return entries
}

// ruleEntries makes an entry of each match of a rule that carries over. No match at all takes everything.
func ruleEntries[M any](c *converter, rule *field, a action, found []M, convert func(*field, M) (gatewayroute.Match, bool)) []entry {
	if len(found) == 0 {
		found = make([]M, 1)
	}
	var entries []entry
	for i, m := range found {
		f := rule.get("matches").at(i)
		match, ok := convert(f, m)
		if !ok {
			continue
		}
		fitted := a
		if (match.Path.Exact != nil || match.Path.Regexp != nil) && (a.Rewrite.Path != "" || a.Redirect.Prefix != "") {
			fitted.fail(f, codeInvalid, "ReplacePrefixMatch needs a PathPrefix match", "use ReplaceFullPath")
		}
		e := fitted.entry(rule, match.Match)
		e.rank.match = match.Rank
		entries = append(entries, e)
	}
	if !rule.familiar(ruleLost) {
		return nil
	}
	c.expect(rule)
	return entries
}

func httpMatch(f *field, in gateway.HTTPRouteMatch) (gatewayroute.Match, bool) {
	m, path, at := gatewayroute.HTTPMatch(in), ptr.Deref(in.Path, gateway.HTTPPathMatch{}), f.get("path")
	value := ptr.Deref(use(at, "value", path.Value), "/")
	switch kind := ptr.Deref(path.Type, gateway.PathMatchPathPrefix); {
	case kind == gateway.PathMatchPathPrefix && strings.HasSuffix(value, "//"):
		f.reject(codeInvalid, "a path prefix cannot end in two slashes", matchLost, "remove one")
		return m, false
	case kind == gateway.PathMatchPathPrefix, kind == gateway.PathMatchExact, kind == gateway.PathMatchRegularExpression:
		use(at, "type", kind)
	}
	if use(f, "method", in.Method) != nil {
		m.Method = caseSensitive(m.Method)
	}
	headers, query := map[string]bool{}, map[string]bool{}
	for i, h := range in.Headers {
		useCondition(headers, f.get("headers").at(i), strings.ToLower(string(h.Name)), h.Type)
	}
	for i, q := range in.QueryParams {
		useCondition(query, f.get("queryParams").at(i), string(q.Name), q.Type)
	}
	return m, validMatch(f, m.Match)
}

// useCondition accounts for a header or query match. A type that it does not know stays unread, which loses the match.
func useCondition[T ~string](seen map[string]bool, f *field, key string, matchType *T) {
	if seen[use(f, "name", key)] {
		f.ignore("only the first condition on a name counts")
		return
	}
	seen[key], f.get("value").done = true, true
	if kind := ptr.Deref(matchType, "Exact"); kind == "Exact" || kind == "RegularExpression" {
		use(f, "type", kind)
	}
}

// routeAction converts what HTTPRoutes and GRPCRoutes have in common. A rule with nowhere to go answers with the status nowhere.
func (c *converter) routeAction(rule *field, in gateway.HTTPRouteRule, needsGrant bool, nowhere int) action {
	a := newAction()
	a.Name = string(ptr.Deref(use(rule, "name", in.Name), ""))
	c.filters(&a, rule.get("filters"), in.Filters, needsGrant)

	var edits []destinationEdits
	for i, ref := range in.BackendRefs {
		f := rule.get("backendRefs").at(i)
		weight := int64(ptr.Deref(use(f, "weight", ref.Weight), 1))
		own, outcome := a.backendFilters(f.get("filters"), ref.Filters), "the backend is left out"
		if weight != 0 {
			outcome, edits = ruleFails, append(edits, destinationEdits{f.get("filters"), len(a.To), own})
		}
		if to, ok := c.backend(f, ref.BackendObjectReference, needsGrant, outcome); ok {
			a.To = append(a.To, v1beta1.WeightedDestination{Destination: to, Weight: &weight})
		} else {
			a.broken = a.broken || weight != 0
		}
	}
	a.origins["to"] = rule.get("backendRefs")
	a.editDestinationHeaders(edits)
	switch {
	case a.origins["redirect"] != nil && len(in.BackendRefs) > 0:
		a.To = nil
		rule.get("backendRefs").ignore("the rule redirects")
	case a.origins["redirect"] == nil && len(edits) == 0:
		a.To, a.Respond = nil, v1beta1.Response{Status: nowhere}
	case len(a.To) == 1 && *a.To[0].Weight > 0:
		a.To[0].Weight = nil
	}
	if in.SessionPersistence != nil {
		a.sticky(rule.get("sessionPersistence"), in.SessionPersistence)
	}
	return a
}

func (a *action) sticky(f *field, in *gateway.SessionPersistence) {
	key := cmp.Or(ptr.Deref(use(f, "sessionName", in.SessionName), ""), "session")
	if in.CookieConfig != nil {
		lifetime := ptr.Deref(in.CookieConfig.LifetimeType, gateway.SessionCookieLifetimeType)
		usualValue(f.get("cookieConfig"), "lifetimeType", lifetime == gateway.SessionCookieLifetimeType)
	}
	a.origins["sticky"] = f
	switch ptr.Deref(in.Type, gateway.CookieBasedSessionPersistence) {
	case gateway.CookieBasedSessionPersistence:
		a.Sticky.Cookie = use(f, "type", key)
		f.differs("sticky keeps a session on one backend of the rule, not on one of its pods",
			fmt.Sprintf("set policy.hash.cookie to %q in the RouteSet of each backend", key))
	case gateway.HeaderBasedSessionPersistence:
		a.Sticky.Header = use(f, "type", key)
		f.differs("sticky keeps a session on one backend of the rule, not on one of its pods, and the proxy does not hand out the header",
			fmt.Sprintf("have callers send it, and set policy.hash.header to %q in the RouteSet of each backend", key))
	}
}

func (a *action) timeouts(rule *field, in *gateway.HTTPRouteTimeouts, retry *gateway.HTTPRouteRetry) {
	var try int
	if f := rule.get("timeouts"); in != nil {
		a.TimeoutMillis, try = a.duration(f.get("request"), in.Request), a.duration(f.get("backendRequest"), in.BackendRequest)
		a.origins["timeoutMillis"] = f
	}
	if retry == nil {
		// With one try, the limit on it is a limit on the request.
		if try != 0 {
			a.TimeoutMillis = min(try, cmp.Or(a.TimeoutMillis, try))
		}
		return
	}
	f := rule.get("retry")
	a.Retry, a.origins["retry"] = v1beta1.Retry{Attempts: use(f, "attempts", retry.Attempts), TimeoutMillis: try}, f
	for _, code := range use(f, "codes", retry.Codes) {
		a.Retry.Conditions = append(a.Retry.Conditions, strconv.Itoa(int(code)))
	}
	a.Retry.Conditions = append(a.Retry.Conditions, "reset")
	a.Retry.Backoff.BaseMillis = a.duration(f.get("backoff"), retry.Backoff)
	if a.Retry.Backoff.BaseMillis != 0 {
		f.get("backoff").differs("here this is the least wait before a retry, and in a RouteSet the most",
			"check that the backend can take earlier retries")
	}
}

func (a *action) duration(f *field, in *gateway.Duration) int {
	f.done = true
	d, err := time.ParseDuration(string(ptr.Deref(in, "0s")))
	if err != nil || d < 0 {
		a.fail(f, codeInvalid, "this is not a duration", "write it like 1m30s or 250ms")
		return 0
	}
	return millis(d)
}
