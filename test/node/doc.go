// Package node tests the image and the chart with real pods, on a node of its own. Run it with `make test-node`, as root.
//
// The tests have the build tag node, since they need the images that this target builds first.
package node
