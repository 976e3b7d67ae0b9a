package v1beta1

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/routeset/xds/api/internal/shape"
)

const lowerRepeats = "lower the counts in {n,m}, or use + or *"

// regexp checks a pattern as gRPC reads it, in UTF-8, and as Envoy does, byte by byte.
func (c *checker) regexp(f *shape.Format, pattern string) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err == nil && utf8.RuneCountInString(pattern) < len(pattern) {
		re, err = syntax.Parse(asLatin1(pattern), syntax.Perl)
	}
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		c.report("", "bad-regexp", fmt.Sprintf("%s in %#.80q", bad.Code, bad.Expr), `use RE2 syntax, which has no lookaround or backreferences, and put \ before a literal ( [ * + or ?`)
		return
	}
	if strings.ContainsAny(pattern, "\\\x00\r\n") && !f.Allow.Matches(pattern) {
		c.mismatch(f.Allow, pattern)
		return
	}
	size := programSize(re)
	if size > MaxRegexpProgram {
		c.report("", "regexp-too-large", fmt.Sprintf("it needs %d instructions, and the limit is %d", size, MaxRegexpProgram), lowerRepeats)
		return
	}
	c.instructions += size
}

func asLatin1(s string) string {
	runes := make([]rune, len(s))
	for i := range len(s) {
		runes[i] = rune(s[i])
	}
	return string(runes)
}

// programSize estimates from above the instructions that RE2 compiles re to.
// Go's own count would be too low: it spends one on a class, and RE2 one on each range.
func programSize(re *syntax.Regexp) int {
	size := 0
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return 3 * len(re.Rune)
		}
		return len(re.Rune)
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune) && re.Rune[i] <= unicode.MaxLatin1; i += 2 {
			size += 2
		}
		return max(size, 1)
	case syntax.OpRepeat:
		return (size + 1) * max(re.Min+1, re.Max)
	default:
		return size + len(re.Sub) + 3
	}
}
