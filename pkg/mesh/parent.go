package mesh

import (
	"slices"

	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// ParentRef is an entry of a route's parentRefs.
type ParentRef struct {
	// Index is its place in that list, which may also hold parents that are not ours.
	Index int
	Field string
}

// Reason is that of one of Gateway API's route conditions, spelt as the API spells it.
type Reason string

// The reasons of the condition Accepted. It is true only for the first.
const (
	Accepted Reason = "Accepted"
	// NoMatchingParent says that there is no such Service, or that it has no such port.
	NoMatchingParent Reason = "NoMatchingParent"
	// UnsupportedValue says that the parent cannot take routes, or that none of the route's rules can be served.
	UnsupportedValue Reason = "UnsupportedValue"
	// Conflicted says that a RouteSet has the host, or that GRPCRoutes have the ports that an HTTPRoute asks for.
	Conflicted Reason = "Conflicted"
)

// The reasons why the condition ResolvedRefs is false.
const (
	BackendNotFound     Reason = "BackendNotFound"
	InvalidKind         Reason = "InvalidKind"
	RefNotPermitted     Reason = "RefNotPermitted"
	UnsupportedProtocol Reason = "UnsupportedProtocol"
)

// CodeUnsupportedKind is the code of a reference to a kind of object that is not served.
const CodeUnsupportedKind = "unsupported-kind"

var unresolvedReasons = map[string]Reason{
	CodeUnknownService:  BackendNotFound,
	CodeUnknownPort:     BackendNotFound,
	CodeUnsupportedKind: InvalidKind,
	codeExternalName:    RefNotPermitted,
	codeNotPublic:       RefNotPermitted,
	codeOpaquePort:      UnsupportedProtocol,
}

// Verdict says whether a parent takes a route.
type Verdict struct {
	Reason Reason
	// Message is the cause in one sentence, and is empty for Accepted.
	Message string
	// DroppedRules has the fields of the rules of an accepted route that are not served as written.
	// If there are any, the route is what the API calls PartiallyInvalid.
	DroppedRules []string
}

// ParentStatus is what became of one parentRef that names a Service.
type ParentStatus struct {
	ParentRef
	// Host is the Service. The model has no such host if the Service is missing.
	Host ID
	Verdict
	// Unresolved lists the route's references that lead nowhere. They are looked up only for rules that are served.
	Unresolved []UnresolvedRef
	// Findings are the route's other errors on this host, and the reasons why it is invalid. Package lint has its warnings.
	Findings []diag.Diagnostic
}

// UnresolvedRef is a backend, a mirror or a filter that a route names in vain.
type UnresolvedRef struct {
	Reason Reason
	diag.Diagnostic
}

// Parents returns the status of each parentRef of an HTTPRoute or a GRPCRoute that names a Service, in their order.
// Other parents are not ours, and have no entry. The indexes are into the value that Model.Object returns.
//
// The answer changes only if the route does, or if Changed.Hosts has the Host of one of the entries.
func (m *Model) Parents(route object.Ref) []ParentStatus {
	filed := m.otherNames.Get(route.String())
	if filed == nil {
		return nil
	}
	var all []ParentStatus
	for _, claim := range filed.claims {
		if claim.Parent != nil {
			all = append(all, m.hosts.Get(claim.Host.String()).parentStatus(claim))
		}
	}
	return all
}

// Children lists, once each, the routes that name a host as a parent, whether or not it takes them or exists.
func (m *Model) Children(host ID) []object.Ref {
	var refs []object.Ref
	if entry := m.hosts.Get(host.String()); entry != nil {
		for _, claim := range entry.claims {
			if claim.Parent != nil {
				refs = append(refs, claim.Object.Ref)
			}
		}
	}
	return slices.Compact(refs)
}

func (e *hostEntry) parentStatus(claim *Claim) ParentStatus {
	status := ParentStatus{ParentRef: *claim.Parent, Host: claim.Host, Verdict: e.verdicts[claim], Findings: diag.Problems(claim.Object)}
	for _, d := range e.diagnostics {
		if d.Object != claim.Object.Ref {
			continue
		}
		if reason, unresolved := unresolvedReasons[d.Code]; unresolved {
			status.Unresolved = append(status.Unresolved, UnresolvedRef{reason, d})
		} else {
			status.Findings = append(status.Findings, d)
		}
	}
	return status
}

// Decide records the verdict on a claim that has a Parent.
func (r *Resolver) Decide(claim *Claim, v Verdict) {
	if r.quiet {
		return
	}
	if r.verdicts == nil {
		r.verdicts = map[*Claim]Verdict{}
	}
	r.verdicts[claim] = v
}

// Refuse decides against a claim that has a Parent, and reports the error there.
func (r *Resolver) Refuse(claim *Claim, reason Reason, f Failure) {
	r.Decide(claim, Verdict{Reason: reason, Message: f.Cause})
	r.Report(Origin{claim.Object.Ref, claim.Parent.Field}, f)
}

// Orphans returns the errors of the routes whose parent is no host. Diagnostics has them too.
func (m *Model) Orphans() []diag.Diagnostic {
	var all []diag.Diagnostic
	for entry := range m.hosts.Values("") {
		if entry.host == nil {
			all = append(all, entry.diagnostics...)
		}
	}
	return all
}
