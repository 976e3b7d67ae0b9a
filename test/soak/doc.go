// Package soak keeps real Envoys under traffic while the mesh is edited at random and the control plane fails.
package soak
