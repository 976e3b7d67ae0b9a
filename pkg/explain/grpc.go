package explain

import (
	"net/http"

	"google.golang.org/genproto/googleapis/rpc/code"
)

func grpcName(status uint32) string { return code.Code(status).String() }

// GRPCStatusFor is the status that a gRPC call gets where the proxy answers others with an HTTP status.
func GRPCStatusFor(status int) string {
	switch status {
	case http.StatusBadRequest:
		return code.Code_INTERNAL.String()
	case http.StatusUnauthorized:
		return code.Code_UNAUTHENTICATED.String()
	case http.StatusForbidden:
		return code.Code_PERMISSION_DENIED.String()
	case http.StatusNotFound:
		return code.Code_UNIMPLEMENTED.String()
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return code.Code_UNAVAILABLE.String()
	}
	return code.Code_UNKNOWN.String()
}
