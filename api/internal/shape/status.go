package shape

import (
	"maps"
	"slices"
	"strings"
)

// GRPCStatuses gives the code of each gRPC status name.
var GRPCStatuses = map[string]uint32{
	"OK": 0, "CANCELLED": 1, "CANCELED": 1, "UNKNOWN": 2, "INVALID_ARGUMENT": 3, "DEADLINE_EXCEEDED": 4,
	"NOT_FOUND": 5, "ALREADY_EXISTS": 6, "PERMISSION_DENIED": 7, "RESOURCE_EXHAUSTED": 8,
	"FAILED_PRECONDITION": 9, "ABORTED": 10, "OUT_OF_RANGE": 11, "UNIMPLEMENTED": 12, "INTERNAL": 13,
	"UNAVAILABLE": 14, "DATA_LOSS": 15, "UNAUTHENTICATED": 16,
}

// HTTP2Errors gives the gRPC code that a reset with each RFC 9113 error maps to.
// The two that gRPC's HTTP/2 spec leaves unmapped are INTERNAL, as in grpc-go.
var HTTP2Errors = map[string]uint32{
	"NO_ERROR": 13, "PROTOCOL_ERROR": 13, "INTERNAL_ERROR": 13, "FLOW_CONTROL_ERROR": 13, "SETTINGS_TIMEOUT": 13,
	"STREAM_CLOSED": 13, "FRAME_SIZE_ERROR": 13, "REFUSED_STREAM": 14, "CANCEL": 1, "COMPRESSION_ERROR": 13,
	"CONNECT_ERROR": 13, "ENHANCE_YOUR_CALM": 8, "INADEQUATE_SECURITY": 7, "HTTP_1_1_REQUIRED": 13,
}

// anyName is a pattern for the names in any letter case, with _, - or nothing between words.
func anyName(codes map[string]uint32) string {
	return "(?i:" + strings.ReplaceAll(strings.Join(slices.Sorted(maps.Keys(codes)), "|"), "_", "[_-]?") + ")"
}

// Lookup finds a name that is spelt in any of the ways that the formats allow.
func Lookup(codes map[string]uint32, spelling string) (code uint32, ok bool) {
	if code, ok := codes[spelling]; ok {
		return code, true
	}
	bare := strings.ReplaceAll(strings.ReplaceAll(spelling, "_", ""), "-", "")
	for name, code := range codes {
		if strings.EqualFold(bare, strings.ReplaceAll(name, "_", "")) {
			return code, true
		}
	}
	return 0, false
}
