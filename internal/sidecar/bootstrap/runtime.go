package bootstrap

import (
	"math"

	bootstrapv3 "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/routeset/xds/pkg/node"
)

// runtime lifts the limits that Envoy has no setting for.
func runtime(role node.Role) *bootstrapv3.LayeredRuntime {
	fields := map[string]*structpb.Value{
		// The default is low enough to refuse [0-9a-z-]{36}. Validation has a limit of its own.
		"re2.max_program_size.error_level": structpb.NewNumberValue(1_000_000),
	}
	if role == node.Sidecar {
		// Envoy takes many quickly cancelled streams for an attack, and a sidecar's only caller is its own pod.
		fields["overload.premature_reset_total_stream_count"] = structpb.NewNumberValue(math.MaxInt32)
	}
	return &bootstrapv3.LayeredRuntime{Layers: []*bootstrapv3.RuntimeLayer{{
		Name:           "xds",
		LayerSpecifier: &bootstrapv3.RuntimeLayer_StaticLayer{StaticLayer: &structpb.Struct{Fields: fields}},
	}}}
}
