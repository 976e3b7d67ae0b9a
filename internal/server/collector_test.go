package server

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestGarbageIsBoundedAtEverySize(t *testing.T) {
	for liveMiB, percent := range map[uint64]uint64{0: 200, 16: 200, 32: 100, 64: 50, 192: 50, 384: 25, 480: 20, 8192: 20} {
		assert.Equal(t, percent, garbagePercent(liveMiB<<20), "%d MiB", liveMiB)
	}
}
