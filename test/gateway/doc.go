// Package gateway tests the gateway with a real Envoy: what is published, what an outside caller can do, and TLS.
package gateway
