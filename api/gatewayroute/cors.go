package gatewayroute

import (
	"cmp"
	"regexp"
	"strings"

	"k8s.io/utils/ptr"
	gateway "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routeset/xds/api/v1beta1"
)

const defaultMaxAgeSeconds = 5

// CORS reads a filter in the terms of a RouteSet.
func CORS(in *gateway.HTTPCORSFilter) v1beta1.CORS {
	out := v1beta1.CORS{
		AllowMethods:     texts(in.AllowMethods),
		AllowHeaders:     texts(in.AllowHeaders),
		ExposeHeaders:    texts(in.ExposeHeaders),
		MaxAgeSeconds:    cmp.Or(int(in.MaxAge), defaultMaxAgeSeconds),
		AllowCredentials: ptr.Deref(in.AllowCredentials, false),
	}
	for _, origin := range texts(in.AllowOrigins) {
		// A browser leaves the scheme's own port out of Origin.
		if strings.HasPrefix(origin, "https:") {
			origin = strings.TrimSuffix(origin, ":443")
		} else {
			origin = strings.TrimSuffix(origin, ":80")
		}
		match := v1beta1.StringMatch{Exact: &origin}
		if origin != "*" && strings.Contains(origin, "*") {
			match = v1beta1.StringMatch{Regexp: new(strings.ReplaceAll(regexp.QuoteMeta(origin), `\*`, "[^/:]+"))}
		}
		out.AllowOrigins = append(out.AllowOrigins, match)
	}
	return out
}

func texts[T ~string](in []T) []string {
	var out []string
	for _, s := range in {
		out = append(out, string(s))
	}
	return out
}
