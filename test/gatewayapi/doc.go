// Package gatewayapi sends requests through a real Envoy to Services that have HTTPRoutes and GRPCRoutes, read from files.
package gatewayapi
