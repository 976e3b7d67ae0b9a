package compact

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"
)

func TestClippedTextAtMostDoublesInJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) })).Draw(t, "text")
		limit := rapid.IntRange(3, 40).Draw(t, "limit")
		clipped := Text(text, limit)
		assert.True(t, utf8.ValidString(clipped))
		assert.LessOrEqual(t, len(clipped), limit)
		assert.LessOrEqual(t, len(JSON(clipped)), 2*limit+len(`""`))
	})
}
