package overlap

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routeset/xds/pkg/mesh"
)

func exact(v string) mesh.Matcher    { return mesh.Matcher{Kind: mesh.Exact, Value: v} }
func prefix(v string) mesh.Matcher   { return mesh.Matcher{Kind: mesh.Prefix, Value: v} }
func segments(v string) mesh.Matcher { return mesh.Matcher{Kind: mesh.Segments, Value: v} }
func re(v string) mesh.Matcher       { return mesh.Matcher{Kind: mesh.Regexp, Value: v} }

func one(name string, m mesh.Matcher) []mesh.Named { return []mesh.Named{{Name: name, Matcher: m}} }

func find(must [][]mesh.Match, avoid []mesh.Match) Result {
	var s Solver
	var musts, avoids []Set
	for _, rule := range must {
		musts = append(musts, s.Set(rule...))
	}
	for _, m := range avoid {
		avoids = append(avoids, s.Set(m))
	}
	return s.Find(musts, avoids)
}

func TestFind(t *testing.T) {
	type m = mesh.Match
	present := mesh.Matcher{}
	for name, c := range map[string]struct {
		must     m
		avoid    []m
		want     Verdict
		target   string
		blockers []int
	}{
		"a longer prefix": {
			must: m{Path: prefix("/api/v1")}, avoid: []m{{Path: prefix("/b")}, {Path: prefix("/api")}},
			want: None, blockers: []int{1},
		},
		"a prefix past segments": {must: m{Path: prefix("/api")}, avoid: []m{{Path: segments("/api")}}, want: Found, target: "/apia"},
		"segments in two halves": {
			must: m{Path: segments("/a")}, avoid: []m{{Path: exact("/a")}, {Path: prefix("/a/")}},
			want: None, blockers: []int{0, 1},
		},
		"every path":             {avoid: []m{{Path: re(`/.*`)}}, want: None, blockers: []int{0}},
		"a narrower regexp":      {must: m{Path: re(`/u/\d+`)}, avoid: []m{{Path: re(`^/u/\w+$`)}}, want: None, blockers: []int{0}},
		"a wider regexp":         {must: m{Path: re(`/u/\w+`)}, avoid: []m{{Path: re(`/u/[a-z]+`)}}, want: Found, target: "/u/1"},
		"a dot segment":          {must: m{Path: prefix("/a/../")}, want: None},
		"an unsure path":         {must: m{Path: exact("/a|b")}, want: Undecided},
		"both schemes":           {avoid: []m{{Scheme: exact("http")}, {Scheme: exact("https")}}, want: None, blockers: []int{0, 1}},
		"present or absent":      {avoid: []m{{Headers: one("x", present)}, {NotHeaders: one("x", present)}}, want: None, blockers: []int{0, 1}},
		"absent counts as empty": {must: m{NotHeaders: one("x", re(`.*`))}, want: None},
		"no Host":                {must: m{NotHeaders: one("host", present)}, want: None},
		"a parameter": {
			must: m{Query: one("q", prefix("a"))}, avoid: []m{{Query: one("q", exact("a"))}},
			want: Found, target: "/?q=ax",
		},
		"a cookie in its header": {must: m{Cookies: one("c", present)}, avoid: []m{{Headers: one("cookie", present)}}, want: Undecided},
		"an explosive regexp":    {must: m{Path: re(`/[ab]*a[ab]{30}`)}, avoid: []m{{Path: re(`/[ab]*a[ab]{29}[ab]`)}}, want: Undecided},
	} {
		got := find([][]m{{c.must}}, c.avoid)
		assert.Equal(t, c.want, got.Verdict, name)
		assert.Equal(t, c.target, got.Request.Target(), name)
		assert.Equal(t, c.blockers, got.Blockers, name)
	}
}

// takes is the meaning of a match, written without the solver.
func takes(m mesh.Match, r *Request) bool {
	lookUp := func(pairs []Pair, name string) (string, bool) {
		if i := slices.IndexFunc(pairs, func(p Pair) bool { return p.Name == name }); i >= 0 {
			return pairs[i].Value, true
		}
		return "", false
	}
	all := func(wanted []mesh.Named, pairs []Pair) bool {
		return !slices.ContainsFunc(wanted, func(n mesh.Named) bool { v, ok := lookUp(pairs, n.Name); return !ok || !n.Func()(v) })
	}
	headers, cookies := append([]Pair{{"host", r.Host}}, r.AllHeaders()...), []Pair(nil)
	jar, _ := lookUp(headers, "cookie")
	for entry := range strings.SplitSeq(jar, ";") {
		if name, value, ok := strings.Cut(strings.TrimSpace(entry), "="); ok {
			cookies = append(cookies, Pair{name, value})
		}
	}
	return (m.Port == 0 || m.Port == r.Port) && m.From.Matches(r.Caller) &&
		m.Path.Func()(r.Path) && m.Scheme.Func()(r.Scheme) && m.Method.Func()(r.Method) &&
		all(m.Headers, headers) && all(m.Cookies, cookies) && all(m.Query, r.Query) &&
		!slices.ContainsFunc(m.NotHeaders, func(n mesh.Named) bool {
			v, ok := lookUp(headers, n.Name)
			return (ok || n.Kind != mesh.Anything) && n.Func()(v)
		})
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "") }

func drawRegexp(t *rapid.T, depth int) string {
	if depth == 0 {
		return pick(t, "a", "b", "/", ".", ".*", "[ab]", "[^a]", `\w`, `\b`, `\B`, "^", "$", "(?i:A)", "é", `\xc3`, "")
	}
	a, b := drawRegexp(t, depth-1), drawRegexp(t, pick(t, 0, depth-1))
	return pick(t, a+b, "(?:"+a+"|"+b+")", "(?:"+a+")*", "("+a+")+", "(?:"+a+"){0,2}", a)
}

var texts = []string{"", "a", "b", "A", "aa", "ab", "ba", "a/", "a/b", "/", "-", "a-"}

func drawMatcher(t *rapid.T, lead string) mesh.Matcher {
	text := lead + pick(t, texts[1:]...)
	return pick(t, mesh.Matcher{}, exact(text), prefix(text), segments(text), re(lead+drawRegexp(t, 2)))
}

func drawMatch(t *rapid.T) (m mesh.Match) {
	for range pick(t, 1, 1, 2, 3) {
		switch pick(t, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8) {
		case 0:
			m.Path = drawMatcher(t, "/")
		case 1:
			m.Headers = append(m.Headers, one(pick(t, "x", "y", "cookie", "host"), drawMatcher(t, ""))...)
		case 2:
			m.NotHeaders = append(m.NotHeaders, one(pick(t, "x", "y", "cookie", "host"), drawMatcher(t, ""))...)
		case 3:
			m.Cookies = one("a", drawMatcher(t, ""))
		case 4:
			m.Query = one("q", drawMatcher(t, ""))
		case 5:
			m.Method = pick(t, exact("GET"), prefix("P"), re("GET|POST"))
		case 6:
			m.Scheme = pick(t, exact("http"), exact("https"), prefix("http"))
		case 7:
			m.Port = pick[uint16](t, 80, 81)
		case 8:
			m.From = mesh.Source{Namespace: pick(t, "", "default", "n"), Service: pick(t, "", "client", "s"), Revision: pick(t, "", "v1", "latest")}
		}
	}
	return m
}

func drawRequest(t *rapid.T) *Request {
	some := func(names ...string) (pairs []Pair) {
		for _, name := range names {
			if pick(t, true, false) {
				pairs = append(pairs, Pair{name, pick(t, texts...)})
			}
		}
		return pairs
	}
	return &Request{
		Port: pick[uint16](t, 80, 81, 82), Scheme: pick(t, "http", "https"), Method: pick(t, "GET", "POST", "PUT", "HEAD"),
		Path: "/" + pick(t, texts...), Host: pick(t, "a", "b", "ab", "web"), Headers: some("x", "y"), Cookies: some("a"), Query: some("q"),
		Caller: mesh.Caller{
			Namespace: pick(t, "default", "n"),
			Services:  pick(t, []string{"s"}, []string{"client", "s"}, nil),
			Revision:  pick(t, "v1", "latest"),
		},
	}
}

func TestAWitnessIsTrue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			must := rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawMatch), 1, 2), 0, 2).Draw(t, "must")
			avoid := rapid.SliceOfN(rapid.Custom(drawMatch), 0, 6).Draw(t, "avoid")
			got := find(must, avoid)
			if got.Verdict != Found {
				continue
			}
			r := &got.Request
			taken := func(m mesh.Match) bool { return takes(m, r) }
			for _, rule := range must {
				require.True(t, slices.ContainsFunc(rule, taken), "%+v", r)
			}
			require.False(t, slices.ContainsFunc(avoid, taken), "%+v", r)
			require.True(t, filepath.IsAbs(r.Path) && !strings.Contains(r.Path+"/", "/./") && !strings.Contains(r.Path+"/", "/../"), r.Path)
		}
	})
}

// Each question is built around a request that answers it.
func TestNoneIsNeverFalse(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := drawRequest(t)
		var must [][]mesh.Match
		var avoid []mesh.Match
		for _, m := range rapid.SliceOfN(rapid.Custom(drawMatch), 10, 60).Draw(t, "matches") {
			if takes(m, r) {
				must = append(must, []mesh.Match{drawMatch(t), m})
			} else {
				avoid = append(avoid, m)
			}
		}
		require.NotEqual(t, None, find(must, avoid).Verdict, "%+v", r)
	})
}

func TestAutomataAgreeWithMatchers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := pick(t, drawMatcher(t, ""), re(drawRegexp(t, 4)), re(drawRegexp(t, 3)))
		work, want := budget(Budget), m.Func()
		a := (&pattern{Matcher: m}).automaton(&work)
		for _, text := range append([]string{"é", "aé", "\xe3", "a b", "a\nb"}, texts...) {
			require.Equal(t, want(text), a.accepts(text, &work), "%v on %q", m, text)
		}
	})
}

func BenchmarkEachOf500Rules(b *testing.B) {
	for name, matcher := range map[string]func(int) mesh.Matcher{
		"prefixes": func(i int) mesh.Matcher { return segments(fmt.Sprint("/api/v", i)) },
		"regexps":  func(i int) mesh.Matcher { return re(fmt.Sprintf(`/api/\w+/r%d/\d+`, i)) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				var s Solver
				var sets []Set
				for i := range 500 {
					sets = append(sets, s.Set(mesh.Match{Path: matcher(i)}))
					require.Equal(b, Found, s.Find(sets[i:], sets[:i]).Verdict)
				}
			}
		})
	}
}
