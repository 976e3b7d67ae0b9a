package mesh

import "github.com/routeset/xds/pkg/object"

// FrontEnd gives some kinds of object their meaning, as rules for hosts. The compiler does the rest: it resolves
// the destinations for each port, bounds the cost, publishes the host, and builds it again when something that it read changes.
//
// The methods keep no state and are safe for concurrent use. They get invalid objects too.
type FrontEnd interface {
	Lowers(kind object.Kind) bool
	// Declare says which hosts an object is for. The answer depends on the object alone.
	Declare(o *object.Object) []Declaration
	// Lower returns the rules of one host, in the order in which they are tried. It gets one claim, or all that
	// have a Parent, and must Decide on each of those. Whatever it needs besides the objects it must get from the Resolver.
	Lower(claims []*Claim, r *Resolver) []LoweredRule
}

// Declaration is what an object says about a host, apart from the rules. Each Field is where findings about that part go.
type Declaration struct {
	// Host may be any ID that Options.HostID returns. No host is built for another.
	Host ID
	// Parent is nil for an object that makes the host and has it alone. Otherwise the host must be a Service,
	// and the rules merge with those of the front end's other objects. A front end sets it always or never.
	Parent *ParentRef
	// RulesField is the list of rules.
	RulesField string
	// Domains are the lower-case names that the host asks to be published under. The compiler checks them.
	Domains      []string
	DomainsField string
	// Policy is for the service of the host's name, and is nil for the defaults. It is not applied if it is invalid.
	Policy        *Policy
	PolicyField   string
	PolicyInvalid bool
}

// LoweredRule is a rule with the destinations that it names. Only one that Forwards has any.
type LoweredRule struct {
	// Rule is a new value, whose Index the compiler sets.
	*Rule
	// To has fractions that sum to 1.
	To      []WeightedDestination
	Mirrors []MirrorDestination
}

// Destination is a backend as a rule names it.
type Destination struct {
	Service ID
	// Revision is empty for all those that the rule names nowhere else.
	Revision string
	// Port is 0 for the service's default.
	Port   uint16
	Origin Origin
	// Refused is set if the front end knows that the destination cannot resolve.
	Refused *Failure
}

// WeightedDestination gets a part of a rule's requests.
type WeightedDestination struct {
	Destination
	Fraction float64
	// Edits is nil for a destination with no header edits of its own.
	Edits *Edits
	// Implied says that the destination is a default, so its Origin is where it would be written.
	Implied bool
}

// MirrorDestination gets copies of some of a rule's requests.
type MirrorDestination struct {
	Destination
	Percent float64
}

// Written is where to report a finding about one of To: at the rule, if that leaves the destination out.
func (r *LoweredRule) Written(to int) Origin {
	if r.To[to].Implied {
		return r.Origin
	}
	return r.To[to].Origin
}

// destinations yields To and then Mirrors.
func (r *LoweredRule) destinations(yield func(*Destination) bool) {
	for i := range r.To {
		if !yield(&r.To[i].Destination) {
			return
		}
	}
	for i := range r.Mirrors {
		if !yield(&r.Mirrors[i].Destination) {
			return
		}
	}
}
