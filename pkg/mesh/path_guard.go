package mesh

// A host that reads paths guards them, since a backend could read a path otherwise than the rules do.
// Each of these patterns finds its trouble anywhere in a path.
const (
	// DotSegment is a segment of one or two dots, in any spelling that some backend resolves: /..;x and /..%2F are two.
	DotSegment = `(^|/|%2[Ff]|%5[Cc])(\.|%2[Ee]){1,2}($|[/;]|%2[Ff]|%3[Bb]|%5[Cc])`
	// Unnormalized is what normalization changes or cannot mend. A path that still holds it afterwards is refused.
	Unnormalized = DotSegment + `|` + needlessEscape + `|` + missingEscape + `|%00`
	// AmbiguousSlash is what a backend may decode or merge. A gateway refuses it where that would change the rule.
	AmbiguousSlash = `%2[Ff]|%5[Cc]|//`

	// needlessEscape is that of a letter, a digit or one of -._~.
	needlessEscape = `%(2[DEde]|3[0-9]|[46][1-9A-Fa-f]|[57][0-9Aa]|5[Ff]|7[Ee])`
	missingEscape  = `[^!-~]|["<>\\^{|}\x60]`
)

// MaxRewrittenPath is the longest result of rewrite.regexp that Envoy can check. A longer one is refused.
const MaxRewrittenPath = 8<<10 - 1
