// Package grpc tests gRPC with real clients: grpc-go and Python's grpcio routing for themselves, and grpc-go through Envoy.
package grpc
