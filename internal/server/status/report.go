package status

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cespare/xxhash/v2"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/translate"
)

// The names in and of Leases.
const (
	leaseLabel   = "rio.cattle.io/xds-lease"
	roleLeader   = "leader"
	roleReplica  = "replica"
	leaderLease  = "xds-leader"
	replicaLease = "xds-replica-"
	reportKey    = "rio.cattle.io/report"
	proxyListKey = "rio.cattle.io/proxies"
)

// These bounds keep a Lease within the API server's 256 KiB of annotations, even if JSON doubles every text.
const (
	maxQuestions      = 100
	maxRejected       = 100
	maxNames          = 3
	maxName           = 80
	maxRejection      = 400
	maxProxyListBytes = 48 << 10
)

// report is what a replica tells the others.
type report struct {
	// Questions come only from the leader.
	Questions []question `json:"questions,omitempty"`
	Answers   []answer   `json:"answers,omitempty"`
	// Rejected names RouteSets that a proxy has refused, so that the leader asks about them again.
	// If there are too many, each report has another sample.
	Rejected []mesh.ID `json:"rejected,omitempty"`
	// Serving says that proxies are connected.
	Serving bool `json:"serving,omitempty"`
	// Streams holds their node IDs.
	Streams bloomFilter `json:"streams,omitempty"`
	// Disconnected comes only from the leader, for `xds status`.
	Disconnected *Disconnected `json:"disconnected,omitempty"`
}

// annotations are those of the replica's Lease. What finds disconnected sidecars gives way if they would be too large.
func (r report) annotations(proxyList string) map[string]string {
	all := map[string]string{reportKey: encode(r), proxyListKey: proxyList}
	if validation.ValidateAnnotationsSize(all) != nil {
		r.Streams, r.Disconnected = nil, nil
		all[reportKey] = encode(r)
	}
	return all
}

// question asks whether a replica's proxies have one state of a RouteSet.
type question struct {
	// Token is random, so no earlier answer passes for one to this question.
	Token  uint64  `json:"token"`
	Host   mesh.ID `json:"host"`
	Digest uint64  `json:"digest"`
}

// answer says what stands in the way. With only a Token, nothing does.
type answer struct {
	Token uint64 `json:"token"`
	// Behind says that the replica has not compiled that state.
	Behind bool `json:"behind,omitempty"`
	// Lagging counts proxies, and Names has the first of them.
	Lagging int      `json:"lagging,omitempty"`
	Names   []string `json:"names,omitempty"`
	// Rejection is the message of the proxy Rejecter.
	Rejecter  string `json:"rejecter,omitempty"`
	Rejection string `json:"rejection,omitempty"`
}

func (a answer) equal(o answer) bool {
	return a.Token == o.Token && a.Behind == o.Behind && a.Lagging == o.Lagging && slices.Equal(a.Names, o.Names) &&
		a.Rejecter == o.Rejecter && a.Rejection == o.Rejection
}

// adds reports whether someone waits for what r has and an earlier report lacks. The rest can ride on a renewal.
func (r report) adds(earlier report) bool {
	return slices.ContainsFunc(r.Questions, func(q question) bool { return !slices.Contains(earlier.Questions, q) }) ||
		slices.ContainsFunc(r.Answers, func(a answer) bool { return !slices.ContainsFunc(earlier.Answers, a.equal) })
}

// digest identifies a generation of a RouteSet together with what it resolved to, or is 0 if there is none.
// Kinds arrive on separate watches, so a replica can have the generation and still lack a Service that it names.
func digest(model *mesh.Model, h *mesh.Host) uint64 {
	if h == nil || h.RulesFrom == (object.Ref{}) {
		return 0
	}
	meta, sum := model.Object(h.RulesFrom).Value.(metav1.Object), xxhash.New()
	fmt.Fprintln(sum, meta.GetUID(), meta.GetGeneration(), h.Addresses)
	ports := slices.Clone(h.Ports)
	for _, public := range h.Public {
		fmt.Fprintln(sum, public.Name, public.Domains, public.Port)
		ports = append(ports, public.Routes)
		if public.Secure != nil {
			ports = append(ports, *public.Secure)
		}
	}
	for _, port := range ports {
		fmt.Fprintln(sum, port.Number, port.Captured)
		for _, route := range port.Routes {
			// A cluster's name leaves the hash key to the route.
			fmt.Fprintln(sum, route.Index, route.Hash)
			for backend, use := range route.Backends() {
				fmt.Fprintln(sum, translate.ClusterName(backend), use.Mirror, use.To, use.Fraction)
			}
		}
	}
	return sum.Sum64() | 1
}

// encode is compact JSON, for types that cannot fail to encode.
func encode[T any](value T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// clip makes foreign text one printable line of at most limit bytes. It cuts from the middle, since Envoy gives its reason last.
func clip(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
	if len(text) <= limit {
		return text
	}
	half := (limit - len("...")) / 2
	return strings.ToValidUTF8(text[:half]+"..."+text[len(text)-half:], "")
}

// some lists names, and says how many of total are left out.
func some(names []string, total int) string {
	if total > len(names) {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
	}
	return strings.Join(names, ", ")
}
