package mesh

import (
	"regexp"
	"slices"
	"strings"
)

// FalsePort is a Host such as NAME:@elsewhere, which the domain NAME:* would take. A gateway answers it 400.
var FalsePort = Matcher{Regexp, "[^:]*:[0-9]*[^0-9].*"}

// MirrorHeader marks a mirror's copy.
const MirrorHeader = "x-mirror"

// ProxyHeaders takes the lower-case names of the request headers that a gateway drops, since only a proxy may set them.
var ProxyHeaders = Matcher{Regexp, strings.Join([]string{
	anySpelling("x-envoy-") + ".*",
	anySpelling(MirrorHeader),
	"forwarded",
	anySpelling("x-real-ip"),
	anySpelling("x-forwarded-") + "(host|port|prefix|protocol|scheme|server|ssl|" + anySpelling("client-cert") + ")",
	// Spelt with dashes alone, these are the gateway's to append to or overwrite.
	"(x_forwarded[-_]|x-forwarded_)(for|proto)",
	"x_request[-_]id|x-request_id",
}, "|")}

var eitherSeparator = strings.NewReplacer("-", "[-_]", "_", "[-_]")

// anySpelling is a pattern for a header's name with dashes or underscores. CGI, WSGI and Rack make one variable of them all.
func anySpelling(name string) string {
	return eitherSeparator.Replace(regexp.QuoteMeta(strings.ToLower(name)))
}

// Lookalikes takes the request headers that could pose as those which a rule sets or removes. A gateway drops them first.
func (edits HeaderEdits) Lookalikes() []Matcher {
	names := slices.Clone(edits.Remove)
	for _, h := range edits.Set {
		names = append(names, h.Name)
	}
	var all []Matcher
	for _, name := range names {
		if strings.ContainsAny(name, "-_") {
			all = append(all, Matcher{Regexp, anySpelling(name)})
		}
	}
	return all
}
