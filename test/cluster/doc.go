// Package cluster tests xds as it runs in a cluster: status, replicas, addresses, endpoints and bad clients.
package cluster
