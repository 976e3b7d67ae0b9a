// Package e2e tests the xds binary as its users meet it: with a real Envoy, real requests and a real API server.
//
// Each file in testdata holds routing cases; suite_test.go gives the format.
package e2e
