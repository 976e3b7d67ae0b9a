package translate

import (
	"net/http"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	hcmv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// ReasonHeader marks a failure that the proxy answered by itself.
const ReasonHeader = "x-mesh-reason"

// reasons names the failures, by Envoy's response flags. The first that fits counts.
var reasons = []struct {
	name  string
	flags []string
}{
	{"fault", []string{"FI"}},
	{"no-endpoints", []string{"UH"}},
	{"unresolved-destination", []string{"NC"}},
	{"timeout", []string{"UT"}},
	{"overloaded", []string{"UO"}},
	{"connect-failure", []string{"UF"}},
	{"reset", []string{"UC", "UR", "LR", "UPE"}},
	{"unknown-host", []string{"NR"}},
}

func localReplies(p Profile) *hcmv3.LocalReplyConfig {
	config := &hcmv3.LocalReplyConfig{Mappers: []*hcmv3.ResponseMapper{refusedRewrite()}}
	for _, r := range reasons {
		config.Mappers = append(config.Mappers, replyMapper(r.name, r.flags...))
	}
	if p.OnDemand {
		waited := replyMapper("host-not-loaded", "SI")
		waited.StatusCode = wrapperspb.UInt32(http.StatusGatewayTimeout)
		waited.Body = inline("this proxy has not called the host before, and no xds server sent its routes within " + HostWait.String() + "\n")
		config.Mappers = append(config.Mappers, waited)
	}
	// The routes that give a reason of their own keep it.
	refused := &hcmv3.ResponseMapper{Filter: statusFrom(http.StatusBadRequest), HeadersToAdd: reason("refused")}
	refused.HeadersToAdd[0].AppendAction = corev3.HeaderValueOption_ADD_IF_ABSENT
	config.Mappers = append(config.Mappers, refused)
	return config
}

func replyMapper(name string, flags ...string) *hcmv3.ResponseMapper {
	return &hcmv3.ResponseMapper{Filter: flagged(flags...), HeadersToAdd: reason(name)}
}

func reason(name string) []*corev3.HeaderValueOption {
	return []*corev3.HeaderValueOption{overwrite(ReasonHeader, name)}
}
