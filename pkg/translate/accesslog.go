package translate

import (
	"net/http"

	accesslogv3 "github.com/envoyproxy/go-control-plane/envoy/config/accesslog/v3"
	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	streamv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/access_loggers/stream/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/routeset/xds/pkg/node"
)

// logFields leaves the query out, which often holds secrets.
var logFields = map[string]string{
	"time":        "%START_TIME%",
	"method":      "%REQ(:METHOD)%",
	"host":        "%REQ(:AUTHORITY)%",
	"path":        "%PATH(NQ:PATH)%",
	"status":      "%RESPONSE_CODE%",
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
	fields := map[string]*structpb.Value{}
	for key, format := range logFields {
		fields[key] = structpb.NewStringValue(format)
	}
	log := &accesslogv3.AccessLog{Name: "stdout", ConfigType: &accesslogv3.AccessLog_TypedConfig{TypedConfig: Pack(&streamv3.StdoutAccessLog{
		AccessLogFormat: &streamv3.StdoutAccessLog_LogFormat{LogFormat: &corev3.SubstitutionFormatString{
			Format: &corev3.SubstitutionFormatString_JsonFormat{JsonFormat: &structpb.Struct{Fields: fields}},
		}},
	})}}
	if which != node.LogAll {
		failed := &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_StatusCodeFilter{StatusCodeFilter: &accesslogv3.StatusCodeFilter{
			Comparison: &accesslogv3.ComparisonFilter{Op: accesslogv3.ComparisonFilter_GE, Value: &corev3.RuntimeUInt32{DefaultValue: http.StatusInternalServerError}},
		}}}
		log.Filter = &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_OrFilter{
			OrFilter: &accesslogv3.OrFilter{Filters: []*accesslogv3.AccessLogFilter{flagged(), failed}},
		}}
	}
	return []*accesslogv3.AccessLog{log}
}

// flagged takes the responses with one of the flags, or with any if none is given.
func flagged(flags ...string) *accesslogv3.AccessLogFilter {
	return &accesslogv3.AccessLogFilter{FilterSpecifier: &accesslogv3.AccessLogFilter_ResponseFlagFilter{ResponseFlagFilter: &accesslogv3.ResponseFlagFilter{Flags: flags}}}
}
