// Package install tests the Helm chart and authentication. The chart is installed in a real API server,
// and its containers run as processes, with their own arguments and service accounts.
package install
