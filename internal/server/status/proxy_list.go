package status

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/mesh"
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

// Replica is a server with its proxies.
type Replica struct {
	Name string `json:"name"`
	// Namespace is that of its Lease.
	Namespace string `json:"namespace,omitempty"`
	Leader    bool   `json:"leader,omitempty"`
	// Reported is when it last spoke. Silent says that its Lease has run out since, by the reader's clock.
	Reported time.Time `json:"reported"`
	Silent   bool      `json:"silent,omitempty"`
	ProxyList
	// Disconnected is set only for the leader, and covers all replicas.
	Disconnected *Disconnected `json:"disconnected,omitempty"`
}

// ProxyList is the proxies of one server.
type ProxyList struct {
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

func stateOf(p *ads.Proxy) State {
	switch {
	case p.InSync:
		return InSync
	case len(p.Rejected) > 0 || typeRejection(*p) != "":
		return Rejected
	case p.Starting:
		return Starting
	}
	return Lagging
}

// newProxyList lists as many proxies as fit in budget bytes of JSON. It only counts the others, which are in sync.
func newProxyList(all []ads.Proxy, others, budget int) ProxyList {
	r := ProxyList{Connected: len(all) + others, InSync: others, Proxies: []Proxy{}}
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
			budget -= len(encode(p)) + 1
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
		ID: clip(p.ID, maxText), Agent: clip(p.Agent, maxName), Protocol: p.Protocol, Since: p.Connected.UTC().Truncate(time.Second),
		Hosts: p.Hosts, State: stateOf(p), Lagging: p.Lagging[:min(len(p.Lagging), maxNames)], LaggingCount: len(p.Lagging),
	}
	if p.Caller.Namespace != "" {
		b.Workload = clip(p.Caller.String(), maxText)
	}
	reject := func(of, message string) {
		b.RejectionCount++
		if len(b.Rejections) < maxNames {
			b.Rejections = append(b.Rejections, Rejection{of, clip(message, maxRejection)})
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

// ReadCluster returns what the replicas have published in a namespace, or in all if it is empty.
func ReadCluster(ctx context.Context, config *rest.Config, namespace string) ([]Replica, error) {
	api, err := connect(config)
	if err != nil {
		return nil, err
	}
	var leases coordinationv1.LeaseList
	err = api.leases.query(namespace, metav1.ListOptions{LabelSelector: leaseLabel}).Timeout(3 * requestTimeout).Do(ctx).Into(&leases)
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("%w; it takes list on leases in the server's namespace, which --lease-namespace names", err)
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the replicas' Leases: %w", err)
	}
	leaders := map[string]string{}
	for _, l := range leases.Items {
		if l.Name == leaderLease {
			leaders[l.Namespace] = holder(&l)
		}
	}
	var all []Replica
	for _, l := range leases.Items {
		if l.Labels[leaseLabel] != roleReplica || l.Spec.RenewTime == nil {
			continue
		}
		r := Replica{Name: holder(&l), Namespace: l.Namespace, Leader: leaders[l.Namespace] == holder(&l), Reported: l.Spec.RenewTime.UTC()}
		r.Silent = time.Since(r.Reported) > duration(&l)
		if err := json.Unmarshal([]byte(l.Annotations[proxyListKey]), &r.ProxyList); err != nil {
			return nil, fmt.Errorf("cannot read the annotation %s of Lease %s/%s: %w", proxyListKey, l.Namespace, l.Name, err)
		}
		var said report
		if r.Leader && json.Unmarshal([]byte(l.Annotations[reportKey]), &said) == nil {
			r.Disconnected = said.Disconnected
		}
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b Replica) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// ReadServer asks one server, at its debug address, for all its proxies.
func ReadServer(ctx context.Context, address string) (Replica, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/debug/proxies", nil)
	if err != nil {
		return Replica{}, err
	}
	response, err := (&http.Client{Timeout: 6 * requestTimeout}).Do(request)
	if err != nil {
		return Replica{}, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRejection)) // The status is the error, whatever else can be read.
		return Replica{}, fmt.Errorf("%s answered %s: %s", request.URL, response.Status, clip(string(body), maxRejection))
	}
	var all []ads.Proxy
	if err := json.NewDecoder(response.Body).Decode(&all); err != nil {
		return Replica{}, fmt.Errorf("%s is not a list of proxies: %w", request.URL, err)
	}
	return Replica{Name: address, Reported: time.Now().UTC(), ProxyList: newProxyList(all, 0, math.MaxInt)}, nil
}
