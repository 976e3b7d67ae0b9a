package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	networking "istio.io/api/networking/v1alpha3"
	istio "istio.io/client-go/pkg/apis/networking/v1"

	"github.com/routeset/xds/api/v1beta1"
)

// rootNamespace is where Istio looks last for a DestinationRule.
const rootNamespace = "istio-system"

type subsetName struct {
	service name
	name    string
}

type subset struct {
	at       *field
	selector map[string]string
	// revision is empty for a subset of all endpoints. It counts only if carries is set.
	revision string
	carries  bool
}

// destinationRule is a DestinationRule for a Service.
type destinationRule struct {
	decoded[istio.DestinationRule]
	service name
	// distance is 0 beside the Service, 1 in the root namespace, and 2 where only some callers use the rule.
	distance int
}

func (c *converter) convertDestinationRules() {
	var rules []destinationRule
	for _, dr := range c.destinationRules {
		spec, in := dr.spec(), &dr.value.Spec
		service, ok := c.istioService(spec.get("host"), in.GetHost(), objectLost)
		if !ok {
			spec.done = true
			continue
		}
		rule := destinationRule{dr, service, 2}
		_, public := exportedTo(spec, in.GetExportTo())
		if use(spec, "workloadSelector", in.GetWorkloadSelector()) == nil && public {
			switch dr.Namespace {
			case service.namespace:
				rule.distance = 0
			case rootNamespace:
				rule.distance = 1
			}
		}
		subsets, policy := spec.get("subsets"), spec.get("trafficPolicy")
		if spec.familiar(objectLost) {
			rules = append(rules, rule)
		} else {
			subsets.done, policy.done = true, true
		}
	}
	slices.SortStableFunc(rules, func(a, b destinationRule) int { return cmp.Compare(a.distance, b.distance) })

	nearest := map[name]destinationRule{}
	owner := map[name]*source{}
	for _, dr := range rules {
		if _, ok := nearest[dr.service]; !ok {
			nearest[dr.service] = dr
		}
		for i, s := range dr.value.Spec.GetSubsets() {
			c.addSubset(dr.spec().get("subsets").at(i), dr.service, s)
		}
		f, in := dr.spec().get("trafficPolicy"), dr.value.Spec.GetTrafficPolicy()
		// Rules in one namespace merge, and the first policy counts. One beside the Service hides the root namespace's.
		if near := nearest[dr.service]; near.distance < dr.distance {
			owner[dr.service] = cmp.Or(owner[dr.service], near.source)
		}
		switch {
		case in == nil:
		case dr.distance == 2:
			f.reject(codeUnsupported,
				"its namespace, exportTo or workloadSelector confines this policy to some callers and that of a RouteSet holds for all",
				"it is left out", "move it to an unrestricted DestinationRule in "+dr.service.namespace)
		case owner[dr.service] != nil:
			f.reject(codeConflict, fmt.Sprintf("%s takes precedence for this host", owner[dr.service].Ref),
				"this policy is left out", "keep one traffic policy for a host")
		default:
			owner[dr.service] = dr.source
			c.setPolicy(f, dr.service, trafficPolicy(f, in))
		}
	}
}

func (c *converter) addSubset(f *field, service name, in *networking.Subset) {
	key, selector := subsetName{service, use(f, "name", in.GetName())}, use(f, "labels", in.GetLabels())
	if in.GetTrafficPolicy() != nil {
		f.get("trafficPolicy").reject(codeUnsupported, "a RouteSet has one policy for all revisions",
			"this one is left out", "move it to spec.trafficPolicy")
	}
	if earlier, ok := c.subsets[key]; ok {
		if !maps.Equal(earlier.selector, selector) {
			f.reject(codeConflict, fmt.Sprintf("%s gives this subset other labels and takes precedence", earlier.at.source.Ref),
				"this definition is left out", "define the subset once")
		}
		return
	}
	const outcome = "the subset is left out"
	revision, err := c.revision(service, selector)
	if err != nil {
		f.get("labels").reject(codeUnsupported, err.Error(), outcome,
			"select by one of "+strings.Join(c.RevisionLabels, ", ")+", or add the Service with -f")
	}
	c.subsets[key] = subset{at: f, selector: selector, revision: revision, carries: f.familiar(outcome) && err == nil}
}

func (c *converter) setPolicy(f *field, service name, policy v1beta1.Policy) {
	if policy == (v1beta1.Policy{}) {
		return
	}
	if policy.LoadBalancer == "" && policy.Hash == (v1beta1.HashKey{}) {
		policy.LoadBalancer = "leastRequest" // Istio's default.
	}
	found := newRouteSet(service, v1beta1.RouteSetSpec{Policy: policy}).Validate()
	for _, p := range found {
		f.reject(codeUnsupported, fmt.Sprintf("a RouteSet refuses this as %s (%s)", p.Field, p.Cause), "the policy is left out", p.Fix)
	}
	if len(found) == 0 {
		h := c.host(service)
		h.policy, h.policyAt = policy, f
	}
}

func trafficPolicy(f *field, in *networking.TrafficPolicy) v1beta1.Policy {
	var out v1beta1.Policy
	out.LoadBalancer, out.Hash = loadBalancer(f.get("loadBalancer"), in.GetLoadBalancer())

	tcp, http := in.GetConnectionPool().GetTcp(), in.GetConnectionPool().GetHttp()
	atTCP, atHTTP := f.get("connectionPool").get("tcp"), f.get("connectionPool").get("http")
	out.Limits = v1beta1.Limits{
		MaxConnections:     int(use(atTCP, "maxConnections", tcp.GetMaxConnections())),
		MaxPendingRequests: int(use(atHTTP, "http1MaxPendingRequests", http.GetHttp1MaxPendingRequests())),
		MaxRequests:        int(use(atHTTP, "http2MaxRequests", http.GetHttp2MaxRequests())),
	}
	usualValue(atHTTP, "maxRequestsPerConnection", http.GetMaxRequestsPerConnection() == 0)
	usualValue(atHTTP, "useClientProtocol", !http.GetUseClientProtocol())
	usualValue(atHTTP, "h2UpgradePolicy", http.GetH2UpgradePolicy() != networking.ConnectionPoolSettings_HTTPSettings_UPGRADE)
	usualValue(f.get("tls"), "mode", in.GetTls().GetMode() == networking.ClientTLSSettings_DISABLE)
	if in.GetTls().GetMode() != networking.ClientTLSSettings_DISABLE {
		f.get("tls").reject(codeUnsupported, "proxies do not speak TLS to a backend",
			"requests go in plain text", "encrypt in the application or in the network")
	}
	if in.GetOutlierDetection() != nil {
		out.Outliers = outliers(f.get("outlierDetection"), in.GetOutlierDetection())
	}
	if budget, at := in.GetRetryBudget(), f.get("retryBudget"); budget != nil {
		out.RetryBudget = v1beta1.RetryBudget{Percentage: 20, MinRetries: int(use(at, "minRetryConcurrency", budget.GetMinRetryConcurrency()))}
		if percent := use(at, "percent", budget.GetPercent()); percent != nil {
			out.RetryBudget.Percentage = int(max(1, min(100, math.Round(percent.GetValue()))))
			if float64(out.RetryBudget.Percentage) != percent.GetValue() {
				cause := fmt.Sprintf("a budget is a whole percentage from 1 to 100, so this becomes %d", out.RetryBudget.Percentage)
				at.get("percent").differs(cause, "use such a number")
			}
		}
	}
	return out
}

func loadBalancer(f *field, in *networking.LoadBalancerSettings) (string, v1beta1.HashKey) {
	if hash, at := in.GetConsistentHash(), f.get("consistentHash"); hash != nil {
		key := v1beta1.HashKey{Header: use(at, "httpHeaderName", hash.GetHttpHeaderName())}
		if cookie, at := hash.GetHttpCookie(), at.get("httpCookie"); cookie != nil {
			key.Cookie = use(at, "name", cookie.GetName())
			usualValue(at, "path", cookie.GetPath() == "/")
			if ttl := use(at, "ttl", cookie.GetTtl()); ttl == nil || ttl.AsDuration() != 0 {
				at.get("ttl").differs("a RouteSet gives a caller without the cookie a session cookie, which Istio does only for ttl: 0s",
					"set ttl: 0s, or hash on a header")
			}
		}
		return "", key
	}
	simple, ok := map[networking.LoadBalancerSettings_SimpleLB]string{
		networking.LoadBalancerSettings_UNSPECIFIED:   "",
		networking.LoadBalancerSettings_ROUND_ROBIN:   "roundRobin",
		networking.LoadBalancerSettings_RANDOM:        "random",
		networking.LoadBalancerSettings_LEAST_REQUEST: "leastRequest",
		networking.LoadBalancerSettings_LEAST_CONN:    "leastRequest", //nolint:staticcheck // Still accepted by Istio.
	}[in.GetSimple()]
	usualValue(f, "simple", ok)
	return simple, v1beta1.HashKey{}
}

func outliers(f *field, in *networking.OutlierDetection) v1beta1.Outliers {
	out := v1beta1.Outliers{
		ConsecutiveErrors:     5,
		IntervalMillis:        millis(use(f, "interval", in.GetInterval()).AsDuration()),
		EjectionMillis:        millis(use(f, "baseEjectionTime", in.GetBaseEjectionTime()).AsDuration()),
		MaxEjectionPercentage: int(use(f, "maxEjectionPercent", in.GetMaxEjectionPercent())),
	}
	if errors := use(f, "consecutive5xxErrors", in.GetConsecutive_5XxErrors()); errors != nil {
		out.ConsecutiveErrors = int(errors.GetValue())
	}
	// Gateway errors are 5xx too, so a longer run of them never comes first.
	gatewayErrors := int(in.GetConsecutiveGatewayErrors().GetValue())
	usualValue(f, "consecutiveGatewayErrors", gatewayErrors == 0 || out.ConsecutiveErrors > 0 && gatewayErrors >= out.ConsecutiveErrors)
	usualValue(f, "minHealthPercent", in.GetMinHealthPercent() == 0)
	usualValue(f, "splitExternalLocalOriginErrors", !in.GetSplitExternalLocalOriginErrors())
	if out.ConsecutiveErrors == 0 {
		return v1beta1.Outliers{}
	}
	return out
}
