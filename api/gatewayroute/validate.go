package gatewayroute

import (
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
)

// The CRDs' limits.
const (
	maxParents      = 32
	maxItems        = 16
	maxMatches      = 64
	maxRouteMatches = 128
	maxCORSItems    = 64
)

// Validate lists what the CRD of a route refuses and what a proxy would, such as a regexp that does not compile.
// It has nothing to say about a value that is foreign or no route.
func Validate(value runtime.Object) []v1beta1.Problem {
	c := checker{route: Of(value)}
	if c.route == nil || IsForeign(value) {
		return nil
	}
	c.atMost(ParentsField, len(c.route.Parents), maxParents)
	for i, parent := range c.route.Parents {
		if IsService(parent) {
			c.reference(Item(ParentsField, i), parent.Name, parent.Namespace, parent.Port)
		}
	}
	c.rules()
	return c.problems
}

func (c *checker) reference(field string, name gateway.ObjectName, namespace *gateway.Namespace, port *gateway.PortNumber) {
	if name == "" {
		c.missing(field + ".name")
	}
	if namespace != nil {
		c.text(field+".namespace", "name", string(*namespace))
	}
	inRange(c, field+".port", port, 1, math.MaxUint16)
}

func (c *checker) rules() {
	rules, matches := c.route.Rules, 0
	if len(rules) == 0 && !c.route.GRPC {
		c.report(RulesField, "empty-value", "it is empty", "add a rule")
	}
	c.atMost(RulesField, len(rules), maxItems)
	for i := range rules {
		field, name := Item(RulesField, i), rules[i].Name
		switch {
		case name == nil:
		case len(validation.IsDNS1123Subdomain(string(*name))) > 0:
			c.report(field+".name", "bad-name", "it is not a section name", "use lower-case letters and digits, with - or . between them")
		case slices.ContainsFunc(rules[:i], func(r Rule) bool { return ptr.Equal(r.Name, name) }):
			c.report(field+".name", "duplicate-rule-name", "an earlier rule has the same name", "rename one of them")
		}
		c.rule(field, &rules[i])
		matches += len(rules[i].Matches) + len(rules[i].Calls)
	}
	if matches > maxRouteMatches {
		c.report(RulesField, "too-many", "the rules have more than 128 matches together", "split the route")
	}
}

func (c *checker) rule(field string, rule *Rule) {
	c.atMost(field+".matches", len(rule.Matches)+len(rule.Calls), maxMatches)
	for i, m := range rule.Matches {
		c.httpMatch(Item(field+".matches", i), m)
	}
	for i, m := range rule.Calls {
		c.grpcMatch(Item(field+".matches", i), m)
	}
	c.filters(field+".filters", rule.Filters, rule)
	c.atMost(field+".backendRefs", len(rule.BackendRefs), maxItems)
	if len(rule.BackendRefs) > 0 && hasFilter(rule.Filters, gateway.HTTPRouteFilterRequestRedirect) {
		c.report(field+".backendRefs", "conflicting-fields", "the rule redirects, and has backends too", "remove one or the other")
	}
	for i, ref := range rule.BackendRefs {
		at := Item(field+".backendRefs", i)
		c.backend(at, ref.BackendObjectReference)
		inRange(c, at+".weight", ref.Weight, 0, v1beta1.MaxWeight)
		c.filters(at+".filters", ref.Filters, rule)
	}
	if rule.Timeouts != nil {
		c.timeouts(field+".timeouts", rule.Timeouts)
	}
	if rule.Retry != nil {
		c.retry(field+".retry", rule.Retry)
	}
	if rule.SessionPersistence != nil {
		c.session(field+".sessionPersistence", rule.SessionPersistence)
	}
}

// IsServiceBackend reports whether a backend is a Service, as it is by default.
func IsServiceBackend(ref gateway.BackendObjectReference) bool {
	return IsCore(ptr.Deref(ref.Group, "")) && ptr.Deref(ref.Kind, "Service") == "Service"
}

func (c *checker) backend(field string, ref gateway.BackendObjectReference) {
	c.reference(field, ref.Name, ref.Namespace, ref.Port)
	if ref.Port == nil && IsServiceBackend(ref) {
		c.missing(field + ".port")
	}
}

func (c *checker) timeouts(field string, t *gateway.HTTPRouteTimeouts) {
	c.duration(field+".request", t.Request)
	c.duration(field+".backendRequest", t.BackendRequest)
	if request := Duration(t.Request); request > 0 && Duration(t.BackendRequest) > request {
		c.report(field+".backendRequest", "out-of-range", "it is longer than the request timeout", "lower it, or raise request")
	}
}

func (c *checker) retry(field string, r *gateway.HTTPRouteRetry) {
	inRange(c, field+".attempts", r.Attempts, 1, v1beta1.MaxAttempts)
	c.duration(field+".backoff", r.Backoff)
	for i := range r.Codes {
		inRange(c, Item(field+".codes", i), &r.Codes[i], 400, 599)
	}
}

func (c *checker) session(field string, s *gateway.SessionPersistence) {
	oneOf(c, field+".type", s.Type, gateway.CookieBasedSessionPersistence, gateway.HeaderBasedSessionPersistence)
	byHeader := ptr.Deref(s.Type, "") == gateway.HeaderBasedSessionPersistence
	switch {
	case s.SessionName == nil:
	case byHeader:
		c.text(field+".sessionName", "removal", *s.SessionName)
	default:
		c.text(field+".sessionName", "cookie", *s.SessionName)
	}
	c.duration(field+".absoluteTimeout", s.AbsoluteTimeout)
	if s.CookieConfig == nil {
		return
	}
	lifetime := s.CookieConfig.LifetimeType
	oneOf(c, field+".cookieConfig.lifetimeType", lifetime, gateway.SessionCookieLifetimeType, gateway.PermanentCookieLifetimeType)
	if byHeader {
		c.report(field+".cookieConfig", "conflicting-fields", "the type is Header", "remove it, or use the type Cookie")
	} else if ptr.Deref(lifetime, "") == gateway.PermanentCookieLifetimeType && s.AbsoluteTimeout == nil {
		c.missing(field + ".absoluteTimeout")
	}
}
