package status

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/mesh"
)

// The types of condition.
const (
	Accepted      = "Accepted"
	ResolvedRefs  = "ResolvedRefs"
	BackendsReady = "BackendsReady"
	Programmed    = "Programmed"
)

const (
	reasonInvalid  = "Invalid"
	reasonPending  = "Pending"
	reasonRejected = "Rejected"
	reasonWarnings = "Warnings"
)

// Bounds on one object's status.
const (
	maxDiagnostics = 32
	maxMessage     = 1024
)

// findings is what the model says about an object.
type findings struct {
	diagnostics []diag.Diagnostic
	// unready names the destinations that have no ready endpoint.
	unready []string
}

// unready lists the destinations of a host that get requests and have no ready endpoint.
// It holds no counts, so it stays the same while endpoints come and go.
func unready(model *mesh.Model, h *mesh.Host) []string {
	// HTTPS comes through a gateway.
	traffic := mesh.Traffic{Schemes: []string{"http", "https"}, From: mesh.AnyCaller, Rooted: true}
	var names []string
	for _, port := range h.Ports {
		var last *mesh.Route
		for route := range port.Reachable(traffic) {
			if route == last {
				continue
			}
			last = route
			for _, share := range route.Shares {
				if share.Unresolved != "" || share.DNS == "" && !hasReady(model.Endpoints(share.Service), share.Backend) {
					names = append(names, backendName(share.Backend))
				}
			}
		}
	}
	return names
}

func hasReady(e *mesh.Endpoints, b mesh.Backend) bool {
	return e != nil && slices.ContainsFunc(e.Of(b), func(x mesh.Endpoint) bool { return x.Health == mesh.Ready })
}

func backendName(b mesh.Backend) string {
	name := b.Service.String()
	if b.Revision != "" {
		name += ":" + b.Revision
	}
	return fmt.Sprintf("%s port %d", name, b.Port)
}

// summary spells out the first finding of a level and counts the rest. It is empty if there is none.
func (f *findings) summary(level diag.Level) string {
	found := slices.DeleteFunc(slices.Clone(f.diagnostics), func(d diag.Diagnostic) bool { return d.Level != level })
	if len(found) == 0 {
		return ""
	}
	text := clip(fmt.Sprintf("%s: %s; %s", found[0].Field, found[0].Cause, found[0].Fix), maxMessage)
	if len(found) > 1 {
		text += fmt.Sprintf(" (and %d more)", len(found)-1)
	}
	return text
}

func (f *findings) accepted() verdict {
	if problem := f.summary(diag.Invalid); problem != "" {
		return verdict{false, reasonInvalid, problem}
	}
	if warning := f.summary(diag.Warning); warning != "" {
		return verdict{true, reasonWarnings, warning}
	}
	return verdict{ok: true, reason: Accepted}
}

func (f *findings) resolved() verdict {
	if at := slices.IndexFunc(f.diagnostics, func(d diag.Diagnostic) bool { return d.Level == diag.Error }); at >= 0 {
		return verdict{false, camelCase(f.diagnostics[at].Code), f.summary(diag.Error)}
	}
	return verdict{ok: true, reason: ResolvedRefs}
}

func (f *findings) ready() verdict {
	names := slices.Compact(slices.Sorted(slices.Values(f.unready)))
	if len(names) == 0 {
		return verdict{ok: true, reason: BackendsReady}
	}
	return verdict{false, "NoReadyEndpoints", "No ready endpoint: " + some(names[:min(len(names), 2*maxNames)], len(names)) + "."}
}

func camelCase(code string) string {
	var name strings.Builder
	for word := range strings.FieldsFuncSeq(code, func(r rune) bool { return r == '-' }) {
		name.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return name.String()
}

// conditions returns old with the conditions that follow from the findings. Those of other types stay.
func (f *findings) conditions(old []metav1.Condition, generation int64) []metav1.Condition {
	next := slices.Clone(old)
	setCondition(&next, Accepted, f.accepted(), generation)
	setCondition(&next, ResolvedRefs, f.resolved(), generation)
	setCondition(&next, BackendsReady, f.ready(), generation)
	return next
}

func setCondition(all *[]metav1.Condition, kind string, v verdict, generation int64) {
	c := metav1.Condition{
		Type: kind, Status: metav1.ConditionFalse, Reason: v.reason, Message: v.message,
		ObservedGeneration: generation, LastTransitionTime: metav1.Now().Rfc3339Copy(),
	}
	if v.ok {
		c.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(all, c)
}

// listed returns the diagnostics as a status holds them: the worst first, as many as fit.
func (f *findings) listed() []v1beta1.Diagnostic {
	var all []v1beta1.Diagnostic
	for _, level := range []diag.Level{diag.Invalid, diag.Error, diag.Warning} {
		for _, d := range f.diagnostics {
			if d.Level == level && len(all) < maxDiagnostics {
				all = append(all, v1beta1.Diagnostic{
					Code: d.Code, Level: string(level), Field: clip(d.Field, maxMessage), Cause: clip(d.Cause, maxMessage), Fix: clip(d.Fix, maxMessage),
				})
			}
		}
	}
	return all
}
