// Package truth holds package explain to a real Envoy: random RouteSets and requests go through both.
//
// A longer run, or that of one failing seed:
//
//	go test ./test/truth -rounds 50
//	go test ./test/truth -seed 17 -rounds 1
package truth
