// Package sidecar tests capture with real redirection and Envoy, and admission with a real kube-apiserver. Injected pods run in test/node.
// Each pod is a network namespace. The tests need root, because a proxy runs as a user of its own.
package sidecar
