// Package replies tests what a real Envoy tells about a request: the reason for a failure, access logs and statistics.
package replies
