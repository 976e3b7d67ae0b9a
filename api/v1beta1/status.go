package v1beta1

import (
	"strconv"

	"github.com/routeset/xds/api/internal/shape"
)

// ParseGRPCStatus reads a gRPC status: a number from 0 to 16, or a name such as
// DEADLINE_EXCEEDED, deadline-exceeded or DeadlineExceeded.
func ParseGRPCStatus(nameOrNumber string) (code uint32, ok bool) {
	if !shape.Named("grpc-status").Allow.Matches(nameOrNumber) {
		return 0, false
	}
	if n, err := strconv.ParseUint(nameOrNumber, 10, 32); err == nil {
		return uint32(n), true
	}
	return shape.Lookup(shape.GRPCStatuses, nameOrNumber)
}

// ParseHTTP2Status gives the gRPC status that a client reports for a stream
// reset with the RFC 9113 error of this name, such as REFUSED_STREAM.
func ParseHTTP2Status(name string) (grpcCode uint32, ok bool) {
	if !shape.Named("http2-error").Allow.Matches(name) {
		return 0, false
	}
	return shape.Lookup(shape.HTTP2Errors, name)
}
