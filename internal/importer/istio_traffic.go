package importer

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	networking "istio.io/api/networking/v1alpha3"

	"github.com/routeset/xds/api/v1beta1"
)

// istioDefaultRetry is what Istio gives a rule without retries. A RouteSet always retries a request that never reached the backend.
func istioDefaultRetry() v1beta1.Retry {
	return v1beta1.Retry{Conditions: []string{"UNAVAILABLE", "CANCELLED"}}
}

func istioRetry(f *field, in *networking.HTTPRetry) v1beta1.Retry {
	attempts := int(use(f, "attempts", in.GetAttempts()))
	if attempts <= 0 {
		for member := range f.members {
			if member != "attempts" {
				f.get(member).ignore("Istio reads no other setting when attempts is 0 or omitted")
			}
		}
		return v1beta1.Retry{Attempts: new(0)}
	}
	out := istioDefaultRetry()
	out.Attempts = &attempts
	out.TimeoutMillis = millis(use(f, "perTryTimeout", in.GetPerTryTimeout()).AsDuration())
	out.Backoff.BaseMillis = millis(use(f, "backoff", in.GetBackoff()).AsDuration())
	usualValue(f, "retryRemoteLocalities", !in.GetRetryRemoteLocalities().GetValue())
	usualValue(f, "retryIgnorePreviousHosts", in.GetRetryIgnorePreviousHosts().GetValue())
	if use(f, "retryOn", in.GetRetryOn()) == "" {
		return out
	}
	out.Conditions = retryConditions(f.get("retryOn"), in.GetRetryOn())
	if len(out.Conditions) > 0 {
		return out
	}
	// Without conditions a retry block would also repeat requests that the backend has seen. Only a rule without one does not.
	if attempts != 2 || out.TimeoutMillis != 0 || out.Backoff.BaseMillis != 0 {
		f.differs("a RouteSet that retries only requests which never reached the backend does so twice, "+
			"with no limit on a try and the default back-off", "add a condition such as 503 or reset to retryOn")
	}
	return v1beta1.Retry{}
}

func retryConditions(f *field, retryOn string) []string {
	var out []string
	add := func(conditions ...string) {
		for _, condition := range conditions {
			if !slices.Contains(out, condition) {
				out = append(out, condition)
			}
		}
	}
	for word := range strings.SplitSeq(retryOn, ",") {
		switch word = strings.TrimSpace(word); word {
		case "", "connect-failure", "refused-stream", "reset-before-request", "retriable-status-codes":
		case "reset":
			add(word)
		case "5xx":
			add(word, "reset")
		case "gateway-error":
			add("502", "503", "504", "reset")
		case "retriable-4xx":
			add("409")
		case "cancelled", "deadline-exceeded", "internal", "resource-exhausted", "unavailable":
			add(strings.ToUpper(strings.ReplaceAll(word, "-", "_")))
		default:
			if status, err := strconv.Atoi(word); err == nil && status >= 100 && status <= 599 {
				add(strconv.Itoa(status))
			} else {
				f.reject(codeUnsupported, fmt.Sprintf("a RouteSet cannot retry on %q", word),
					"that condition is left out", "use HTTP codes, 5xx, reset or gRPC statuses")
			}
		}
	}
	return out
}

func istioFault(f *field, in *networking.HTTPFaultInjection) v1beta1.Fault {
	var out v1beta1.Fault
	const never = "Istio injects nothing when the percentage is 0 or omitted"
	if delay, at := in.GetDelay(), f.get("delay"); delay != nil {
		//nolint:staticcheck // Still accepted by Istio.
		percentage := istioPercent(at.get("percentage"), delay.GetPercentage(), float64(use(at, "percent", delay.GetPercent())))
		if length := millis(use(at, "fixedDelay", delay.GetFixedDelay()).AsDuration()); percentage != 0 && length != 0 {
			out.DelayMillis, out.DelayPercentage = length, &percentage
		} else if at.complete("the delay is left out") {
			at.ignore(never)
		}
	}
	if abort, at := in.GetAbort(), f.get("abort"); abort != nil {
		percentage := istioPercent(at.get("percentage"), abort.GetPercentage(), 0)
		answer := v1beta1.Abort{
			HTTPStatus: int(use(at, "httpStatus", abort.GetHttpStatus())),
			GRPCStatus: use(at, "grpcStatus", abort.GetGrpcStatus()),
		}
		if percentage != 0 && answer != (v1beta1.Abort{}) {
			out.Abort, out.AbortPercentage = answer, &percentage
		} else if at.complete("the abort is left out") {
			at.ignore(never)
		}
	}
	// One whole percentage for both reads better than two.
	delay, abort := cmp.Or(out.DelayPercentage, out.AbortPercentage), cmp.Or(out.AbortPercentage, out.DelayPercentage)
	if delay != nil && *delay == *abort && *delay == math.Trunc(*delay) && math.Abs(*delay) <= 100 {
		out.Percentage, out.DelayPercentage, out.AbortPercentage = int(*delay), nil, nil
	}
	return out
}

func istioCORS(f *field, in *networking.CorsPolicy) v1beta1.CORS {
	out := v1beta1.CORS{
		AllowMethods:     use(f, "allowMethods", in.GetAllowMethods()),
		AllowHeaders:     use(f, "allowHeaders", in.GetAllowHeaders()),
		ExposeHeaders:    use(f, "exposeHeaders", in.GetExposeHeaders()),
		MaxAgeSeconds:    int(use(f, "maxAge", in.GetMaxAge()).GetSeconds()),
		AllowCredentials: use(f, "allowCredentials", in.GetAllowCredentials()).GetValue(),
	}
	if in.GetMaxAge() != nil && out.MaxAgeSeconds == 0 {
		f.get("maxAge").differs("a RouteSet cannot send a maximum age of 0, so browsers keep a preflight for their default time", "use 1s")
	}
	usualValue(f, "unmatchedPreflights", in.GetUnmatchedPreflights() != networking.CorsPolicy_IGNORE)
	for i, origin := range in.GetAllowOrigins() {
		if m := istioString(f.get("allowOrigins").at(i), origin); m != (v1beta1.StringMatch{}) {
			out.AllowOrigins = append(out.AllowOrigins, m)
		} else {
			f.get("allowOrigins").at(i).reject(codeInvalid, "this is not an exact, prefix or regex origin",
				"it is left out", `write exact: "*" for any origin`)
		}
	}
	if len(in.GetAllowOrigins()) == 0 {
		for _, origin := range use(f, "allowOrigin", in.GetAllowOrigin()) { //nolint:staticcheck // Still accepted by Istio.
			out.AllowOrigins = append(out.AllowOrigins, exact(origin))
		}
	}
	return allowingSome(f, out)
}

// allowingSome drops a policy that no origin can use.
func allowingSome(f *field, cors v1beta1.CORS) v1beta1.CORS {
	if len(cors.AllowOrigins) > 0 {
		return cors
	}
	if f.complete("the policy is left out") {
		f.ignore("the policy allows no origin")
	}
	return v1beta1.CORS{}
}
