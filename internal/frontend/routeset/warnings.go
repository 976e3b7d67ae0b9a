package routeset

import (
	"fmt"
	"regexp"

	"k8s.io/utils/ptr"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/mesh"
)

// warnings collects what is probably not meant in the actions of a rule.
type warnings []v1beta1.Problem

func (w *warnings) add(p v1beta1.Problem) { *w = append(*w, p) }

func (w *warnings) actions(rule *mesh.Rule, spec *v1beta1.RouteSpec) {
	field := rule.Origin.Field
	w.fault(&spec.Fault, rule.Fault, field+".fault")
	w.groups(spec, field)
	if !rule.Forwards() {
		w.unforwarded(spec, field)
		return
	}
	retry := rule.Retry
	if retry == nil {
		return
	}
	if rule.Timeout > 0 && retry.Timeout > rule.Timeout {
		w.add(v1beta1.Problem{
			Code: "try-outlasts-route", Field: field + ".retry.timeoutMillis",
			Cause: fmt.Sprintf("a try may take %s, but the rule gives up after %s", retry.Timeout, rule.Timeout),
			Fix:   "lower it, or raise the rule's timeoutMillis to leave room for the retries",
		})
	}
	if retry.Attempts == 0 && (len(spec.Retry.Conditions) > 0 || spec.Retry.Backoff != v1beta1.Backoff{}) {
		w.noEffect(field+".retry", "attempts is 0, so nothing reads conditions and backoff", "raise attempts, or delete them")
	}
}

func (w *warnings) noEffect(field, cause, fix string) {
	w.add(v1beta1.Problem{Code: "no-effect", Field: field, Cause: cause, Fix: fix})
}

func (w *warnings) fault(spec *v1beta1.Fault, served mesh.Fault, field string) {
	delays, aborts := spec.DelayMillis > 0, spec.Abort != v1beta1.Abort{}
	never := func(what, own string) {
		w.add(v1beta1.Problem{
			Code: "fault-without-percentage", Field: field, Cause: "no request gets the " + what + ", as its percentage is 0 or omitted",
			Fix: "set percentage or " + own + "; 100 means every request",
		})
	}
	switch {
	case delays && served.DelayPercent == 0:
		never("delay", "delayPercentage")
	case aborts && served.AbortPercent == 0:
		never("abort", "abortPercentage")
	case !delays && ptr.Deref(spec.DelayPercentage, 0) > 0:
		w.noEffect(field+".delayPercentage", "the fault has no delay", "set delayMillis")
	case !aborts && ptr.Deref(spec.AbortPercentage, 0) > 0:
		w.noEffect(field+".abortPercentage", "the fault has no abort", "set abort")
	case !delays && !aborts && spec.Percentage > 0:
		w.noEffect(field, "the fault has neither a delay nor an abort", "set delayMillis or abort")
	}
}

// groupReference is how other proxies refer to a captured group.
var groupReference = regexp.MustCompile(`\$[0-9]|\$\{[0-9]\}|\\[0-9]`)

func (w *warnings) groups(spec *v1beta1.RouteSpec, field string) {
	const useRegexp = `to use captured groups, write rewrite.regexp with \1 to \9 in its substitution`
	for _, text := range []struct{ field, value, fix string }{
		{".rewrite.path", spec.Rewrite.Path, useRegexp},
		{".rewrite.fullPath", spec.Rewrite.FullPath, useRegexp},
		{".rewrite.regexp.substitution", spec.Rewrite.Regexp.Substitution, `write groups as \1 to \9`},
		{".redirect.path", spec.Redirect.Path, "to keep the rest of the path, use redirect.prefix"},
		{".redirect.prefix", spec.Redirect.Prefix, "delete it: the rest of the path is kept anyway"},
	} {
		for _, found := range groupReference.FindAllString(text.value, -1) {
			if found[0] == '$' || text.field != ".rewrite.regexp.substitution" {
				w.add(v1beta1.Problem{
					Code: "literal-group", Field: field + text.field,
					Cause: found + " is plain text here, not a captured group",
					Fix:   text.fix,
				})
			}
		}
	}
}

// unforwarded reports, in a rule that the proxy answers by itself, what only acts on the way to a backend.
func (w *warnings) unforwarded(spec *v1beta1.RouteSpec, field string) {
	for _, action := range []struct {
		field string
		set   bool
		fix   string
	}{
		{".rewrite", spec.Rewrite != v1beta1.Rewrite{}, "delete it; a redirect has its own host, path and prefix"},
		{".addHeaders", len(spec.AddHeaders) > 0, "delete it, or use responseHeaders"},
		{".requestHeaders", hasEdits(spec.RequestHeaders), "delete it, or use responseHeaders"},
		{".mirror", spec.Mirror != v1beta1.Destination{}, "delete it"},
		{".mirrors", len(spec.Mirrors) > 0, "delete it"},
		{".sticky", spec.Sticky != v1beta1.HashKey{}, "delete it"},
		{".timeoutMillis", spec.TimeoutMillis > 0, "delete it"},
		{".retry", spec.Retry.Attempts != nil || spec.Retry.TimeoutMillis > 0 ||
			len(spec.Retry.Conditions) > 0 || spec.Retry.Backoff != v1beta1.Backoff{}, "delete it"},
	} {
		if action.set {
			w.noEffect(field+action.field, "the proxy answers this rule by itself, so no request goes to a backend", action.fix)
		}
	}
}
