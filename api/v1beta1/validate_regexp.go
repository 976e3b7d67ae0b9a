package v1beta1

import (
	"errors"
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/routeset/xds/api/internal/shape"
)

const lowerRepeats = "lower the counts in {n,m}, or use + or *"

// regexp checks a pattern in UTF-8, as gRPC and Envoy 1.37 read it, and byte by byte, as newer Envoys do.
func (c *checker) regexp(f *shape.Format, pattern string) {
	re, err := syntax.Parse(pattern, syntax.Perl)
	asBytes := re
	if err == nil && utf8.RuneCountInString(pattern) < len(pattern) {
		asBytes, err = syntax.Parse(asLatin1(pattern), syntax.Perl)
	}
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		c.report("", "bad-regexp", fmt.Sprintf("%s in %#.80q", bad.Code, bad.Expr),
			`use RE2 syntax, which has no lookaround or backreferences, and put \ before a literal ( [ * + or ?`)
		return
	}
	if strings.ContainsAny(pattern, "\\\x00\r\n") && !f.Allow.Matches(pattern) {
		c.mismatch(f.Allow, pattern)
		return
	}
	size := max(programSize(re), programSize(asBytes))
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

// RegexpProgramSize estimates from above the instructions that RE2 compiles a valid pattern to.
func RegexpProgramSize(pattern string) int {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return programSize(re)
}

// programSize estimates from above the instructions that RE2 compiles re to, for UTF-8, which takes the most.
// Go's own count would be too low: it spends one on a class, and RE2 some on each range of bytes.
func programSize(re *syntax.Regexp) int {
	// multibyte covers the byte sequences of all characters above ASCII.
	const multibyte = 12
	size := 0
	for _, sub := range re.Sub {
		size += programSize(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return 5 * len(string(re.Rune))
		}
		return len(string(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return multibyte
	case syntax.OpCharClass:
		wide := 0
		for bounds := range slices.Chunk(re.Rune, 2) {
			size += 2
			if bounds[1] > unicode.MaxASCII {
				wide = max(wide, multibyte) + 2
			}
		}
		return max(size+wide, 1)
	case syntax.OpRepeat:
		return (size + 1) * max(re.Min, re.Max, 1)
	default:
		return size + len(re.Sub) + 3
	}
}
