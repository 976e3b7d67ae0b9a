// Package sidecar tests capture and injection with real redirection, Envoy and kube-apiserver.
// Each pod is a network namespace. The tests need root, because a proxy runs as a user of its own.
package sidecar
