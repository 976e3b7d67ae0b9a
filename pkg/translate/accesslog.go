package translate

import (
	"maps"
	"net/http"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
)

// logFields leaves the query out, which often holds secrets.
var logFields = map[string]string{
	"time":        "%START_TIME%",
	"client":      "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%",
	"requestId":   "%REQ(x-request-id)%",
	"method":      "%REQ(:METHOD)%",
	"host":        "%REQ(:AUTHORITY)%",
	"path":        "%PATH(NQ:PATH)%",
	"status":      "%RESPONSE_CODE%",
	"grpcStatus":  "%GRPC_STATUS(SNAKE_STRING)%",
	"reason":      "%RESP(" + ReasonHeader + ")%",
	"flags":       "%RESPONSE_FLAGS%",
	"details":     "%RESPONSE_CODE_DETAILS%",
	"rule":        "%ROUTE_NAME%",
	"destination": "%UPSTREAM_CLUSTER%",
	"endpoint":    "%UPSTREAM_HOST%",
	"attempts":    "%UPSTREAM_REQUEST_ATTEMPT_COUNT%",
	"millis":      "%DURATION%",
}

func accessLog(which node.AccessLog) []*accesslogv3.AccessLog {
	if which == node.LogNone {
		return nil
	}
	log := stdoutLog(logFields)
	if which != node.LogAll {
		log.Filter = &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_OrFilter{
			OrFilter: &accesslogv3.OrFilter{Filters: []*accesslogv3.AccessLogFilter{
				flagged(), statusFrom(http.StatusInternalServerError), failedGRPC(), withMetadata(noted(unroutedCluster)),
			}},
		}}
	}
	return []*accesslogv3.AccessLog{log}
}

// unroutedLog logs the connections of the detour that got no answer. They have no Host and no route of their own.
func unroutedLog(which node.AccessLog) []*accesslogv3.AccessLog {
	if which == node.LogNone {
		return nil
	}
	formats := maps.Clone(logFields)
	formats["host"], formats["rule"] = "%DOWNSTREAM_LOCAL_ADDRESS%", unroutedCluster
	log := stdoutLog(formats)
	absent := &matcherv3.ValueMatcher{MatchPattern: &matcherv3.ValueMatcher_PresentMatch{PresentMatch: false}}
	log.Filter = withMetadata(metadataMatcher(answerNamespace, answerKey, absent))
	log.GetFilter().GetMetadataFilter().MatchIfKeyNotFound = wrapperspb.Bool(true)
	return []*accesslogv3.AccessLog{log}
}

func stdoutLog(formats map[string]string) *accesslogv3.AccessLog {
	fields := map[string]*structpb.Value{}
	for key, format := range formats {
		fields[key] = structpb.NewStringValue(format)
	}
	return &accesslogv3.AccessLog{Name: "stdout", ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: Pack(&streamv3.StdoutAccessLog{
		AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{LogFormat: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_JsonFormat{JsonFormat: &structpb.Struct{Fields: fields}},
		}},
	})}}
}

// flagged takes the responses with one of the flags, or with any if none is given.
func flagged(flags ...string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ResponseFlagFilter{
		ResponseFlagFilter: &accesslogv3.ResponseFlagFilter{Flags: flags},
	}}
}

func withHeader(m *routev3.HeaderMatcher) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_HeaderFilter{
		HeaderFilter: &accesslogv3.HeaderFilter{Header: m},
	}}
}

func withMetadata(m *matcherv3.MetadataMatcher) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_MetadataFilter{
		MetadataFilter: &accesslogv3.MetadataFilter{Matcher: m, MatchIfKeyNotFound: wrapperspb.Bool(false)},
	}}
}

// statusFrom takes the responses with at least the given status.
func statusFrom(status uint32) *accesslogv3.AccessLogFilter {
	atLeast := &accesslogv3.ComparisonFilter{Op: accesslogv3.ComparisonFilter_GE, Value: &corev3.RuntimeUInt32{DefaultValue: status}}
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_StatusCodeFilter{
		StatusCodeFilter: &accesslogv3.StatusCodeFilter{Comparison: atLeast},
	}}
}

// failedGRPC takes the gRPC calls whose status stands for a 5xx. Envoy would make a status up for any other request.
func failedGRPC() *accesslogv3.AccessLogFilter {
	isGRPC := headerMatcher("content-type", mesh.Matcher{Kind: mesh.Regexp, Value: `application/grpc(\+.*)?`})
	failed := &accesslogv3.GrpcStatusFilter{Statuses: []accesslogv3.GrpcStatusFilter_Status{
		accesslogv3.GrpcStatusFilter_UNKNOWN, accesslogv3.GrpcStatusFilter_DEADLINE_EXCEEDED, accesslogv3.GrpcStatusFilter_UNIMPLEMENTED,
		accesslogv3.GrpcStatusFilter_INTERNAL, accesslogv3.GrpcStatusFilter_UNAVAILABLE, accesslogv3.GrpcStatusFilter_DATA_LOSS,
	}}
	both := &accesslogv3.AndFilter{Filters: []*accesslogv3.AccessLogFilter{
		withHeader(isGRPC),
		{FilterSpecifier: &accesslogv3.AccessLogFilter_GrpcStatusFilter{GrpcStatusFilter: failed}},
	}}
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_AndFilter{AndFilter: both}}
}
