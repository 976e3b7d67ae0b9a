package translate

import (
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	previoushostsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/retry/host/previous_hosts/v3"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
)

// neverReached are the failures after which no backend can have acted on the request.
const neverReached = "connect-failure,refused-stream,reset-before-request"

var (
	anotherEndpoint = []*routev3.RetryPolicy_RetryHostPredicate{{
		Name:       "previous_hosts",
		ConfigType: &routev3.RetryPolicy_RetryHostPredicate_TypedConfig{TypedConfig: Pack(&previoushostsv3.PreviousHostsPredicate{})},
	}}
	// defaultRetry is set on each virtual host, for the routes that have no policy.
	defaultRetry = retryPolicy(&mesh.Retry{Attempts: mesh.DefaultRetries}, mesh.RetryConditions{})
)

// anyMethodRetry is the part of a policy that holds whatever the method, or nil if that is the default.
func anyMethodRetry(r *mesh.Retry) *routev3.RetryPolicy {
	switch {
	case !r.IdempotentOnly:
		return retryPolicy(r, r.On)
	case r.Attempts == mesh.DefaultRetries && r.Timeout == 0 && r.Base == 0:
		return nil
	}
	return retryPolicy(r, mesh.RetryConditions{})
}

func retryPolicy(r *mesh.Retry, on mesh.RetryConditions) *routev3.RetryPolicy {
	policy := &routev3.RetryPolicy{NumRetries: wrapperspb.UInt32(uint32(r.Attempts)), PerTryTimeout: optionalDuration(r.Timeout)}
	if r.Attempts == 0 {
		return policy
	}
	policy.RetryOn, policy.RetryHostPredicate, policy.HostSelectionRetryMaxAttempts = neverReached, anotherEndpoint, 10
	if r.Base > 0 {
		policy.RetryBackOff = &routev3.RetryPolicy_RetryBackOff{BaseInterval: durationpb.New(r.Base), MaxInterval: optionalDuration(r.Max)}
	}
	if on.Any5xx {
		policy.RetryOn += ",5xx"
	}
	if on.Reset {
		policy.RetryOn += ",reset"
	}
	if len(on.Statuses) > 0 {
		policy.RetryOn += ",retriable-status-codes"
		policy.RetriableStatusCodes = on.Statuses
	}
	// retry_on knows only five of the gRPC statuses, and passes over the others silently.
	if len(on.GRPCStatuses) > 0 {
		policy.RetryOn += ",retriable-headers"
	}
	for _, code := range on.GRPCStatuses {
		policy.RetriableHeaders = append(policy.RetriableHeaders, rangeMatcher("grpc-status", int64(code), int64(code)+1))
	}
	return policy
}
