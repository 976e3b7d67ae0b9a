// Package proxies says how the proxies of a server stand, and which sidecars have no stream to any server.
package proxies

import (
	"maps"
	"slices"
	"time"

	"github.com/routeset/xds/internal/server/compact"
	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/mesh"
)

// Bounds on what a Lease says about proxies.
const (
	// MaxNames is the length of a list of examples.
	MaxNames = 3
	// MaxName and MaxRejection are in bytes.
	MaxName      = 80
	MaxRejection = 400
)

// State is how a proxy stands.
type State string

// The states of a proxy, worst first.
const (
	Rejected State = "rejected"
	Lagging  State = "lagging"
	Starting State = "starting"
	InSync   State = "in-sync"
)

var worstFirst = []State{Rejected, Lagging, Starting, InSync}

// List is the proxies of one server.
type List struct {
	Connected int `json:"connected"`
	InSync    int `json:"inSync"`
	// Proxies has the worst first. Omitted counts those that did not fit.
	Proxies []Proxy `json:"proxies"`
	Omitted int     `json:"omitted,omitempty"`
}

// Proxy is a connected client in brief.
type Proxy struct {
	ID       string    `json:"id"`
	Workload string    `json:"workload,omitempty"`
	Agent    string    `json:"agent"`
	Protocol string    `json:"protocol"`
	Since    time.Time `json:"since"`
	Hosts    int       `json:"hosts"`
	State    State     `json:"state"`
	// Lagging has the first of the LaggingCount hosts that it has not acknowledged.
	Lagging      []mesh.ID `json:"lagging,omitempty"`
	LaggingCount int       `json:"laggingCount,omitempty"`
	// Rejections has the first of the RejectionCount things that it refused.
	Rejections     []Rejection `json:"rejections,omitempty"`
	RejectionCount int         `json:"rejectionCount,omitempty"`
}

// Rejection is a proxy's reason to refuse a host, or a type of resource.
type Rejection struct {
	Of      string `json:"of"`
	Message string `json:"message"`
}

// TypeRejection is the message with which a proxy refused a whole type of resource, or is empty.
func TypeRejection(p ads.Proxy) string {
	for _, t := range p.Types {
		if t.Rejection != "" {
			return t.Rejection
		}
	}
	return ""
}

func stateOf(p *ads.Proxy) State {
	switch {
	case p.InSync:
		return InSync
	case len(p.Rejected) > 0 || TypeRejection(*p) != "":
		return Rejected
	case p.Starting:
		return Starting
	}
	return Lagging
}

// newList lists as many proxies as fit in budget bytes of JSON. It only counts the others, which are in sync.
func newList(all []ads.Proxy, others, budget int) List {
	r := List{Connected: len(all) + others, InSync: others, Proxies: []Proxy{}}
	for _, state := range worstFirst {
		for i := range all {
			if stateOf(&all[i]) != state {
				continue
			}
			if state == InSync {
				r.InSync++
			}
			if budget <= 0 {
				continue
			}
			p := brief(&all[i])
			budget -= len(compact.JSON(p)) + 1
			if budget > 0 {
				r.Proxies = append(r.Proxies, p)
			}
		}
	}
	r.Omitted = r.Connected - len(r.Proxies)
	return r
}

func brief(p *ads.Proxy) Proxy {
	const maxText = 256
	b := Proxy{
		ID:           compact.Text(p.ID, maxText),
		Agent:        compact.Text(p.Agent, MaxName),
		Protocol:     p.Protocol,
		Since:        p.Connected.UTC().Truncate(time.Second),
		Hosts:        p.Hosts,
		State:        stateOf(p),
		Lagging:      p.Lagging[:min(len(p.Lagging), MaxNames)],
		LaggingCount: len(p.Lagging),
	}
	if p.Caller.Namespace != "" {
		b.Workload = compact.Text(p.Caller.String(), maxText)
	}
	reject := func(of, message string) {
		b.RejectionCount++
		if len(b.Rejections) < MaxNames {
			b.Rejections = append(b.Rejections, Rejection{of, compact.Text(message, MaxRejection)})
		}
	}
	messages := map[string]bool{"": true}
	for _, id := range slices.SortedFunc(maps.Keys(p.Rejected), mesh.ID.Compare) {
		messages[p.Rejected[id]] = true
		reject(id.String(), p.Rejected[id])
	}
	for _, t := range p.Types {
		if !messages[t.Rejection] {
			reject(t.Type, t.Rejection)
		}
	}
	return b
}
