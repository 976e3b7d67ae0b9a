package status

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/routeset/xds/pkg/ads"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/object"
)

// ackReporter answers questions about this replica's proxies. Only dirty is safe for concurrent use.
type ackReporter struct {
	proxies func(wanted func(id string) bool) []ads.Proxy
	// dirty says that a proxy or the snapshot may have changed since the last look.
	dirty flag

	// heard says when each open question was first heard, and lastHeard is the latest of those times.
	heard     map[uint64]time.Time
	lastHeard time.Time
	// The last look: when it was, how long it took, and the model from just before it.
	looked time.Time
	cost   time.Duration
	model  *mesh.Model
	// unsettled are the proxies that were not in sync then, with those that left lately in that state.
	unsettled []suspect
	serving   bool
	// connected waits to replace streams, which is rebuilt only for a renewal.
	connected []string
	streams   bloomFilter
	// unlisted waits to replace listed, the list of proxies as JSON. It lacks passedOver proxies that were in sync.
	unlisted   []ads.Proxy
	passedOver int
	listed     string
}

// minProxyListEntry is less than the bytes that any proxy takes in that list.
const minProxyListEntry = 90

type suspect struct {
	ads.Proxy
	seen time.Time
}

// pause is the least time between two looks. It keeps them to a twentieth of a core.
func (w *ackReporter) pause() time.Duration {
	return min(max(50*time.Millisecond, 20*w.cost), time.Second)
}

// interval is the time between two looks while questions are open. It grows as they get old.
func (w *ackReporter) interval(now time.Time) time.Duration {
	return max(w.pause(), min(now.Sub(w.lastHeard)/4, time.Second))
}

// report answers questions. The model, which may be nil, must have been published to the proxies.
func (w *ackReporter) report(now time.Time, model *mesh.Model, questions []question, renewing bool) report {
	heard, fresh := make(map[uint64]time.Time, len(questions)), false
	for _, q := range questions {
		at, known := w.heard[q.Token]
		if !known {
			at, w.lastHeard, fresh = now, now, true
		}
		heard[q.Token] = at
	}
	w.heard = heard
	wanted := renewing || fresh || len(questions) > 0 && now.Sub(w.looked) >= w.interval(now)
	if wanted && (w.dirty.Swap(false) || len(w.unsettled) > 0 || model != w.model) {
		w.look(now, model)
	}

	if w.connected != nil && (renewing || w.streams == nil) {
		w.streams, w.connected = newBloomFilter(w.connected), nil
	}

	r := report{Serving: w.serving, Streams: w.streams}
	open := make(map[mesh.ID]*answer, len(questions))
	r.Answers = make([]answer, len(questions))
	for i, q := range questions {
		r.Answers[i].Token = q.Token
		if w.model == nil || digest(w.model, w.model.Host(q.Host)) != q.Digest {
			r.Answers[i].Behind = true
		} else {
			open[q.Host] = &r.Answers[i]
		}
	}
	if w.model != nil {
		r.Rejected = w.blame(now, open)
	}
	return r
}

func (w *ackReporter) look(now time.Time, model *mesh.Model) {
	start := time.Now()
	// A proxy that left while it lagged is probably on its way to a replica that has already answered.
	left := map[string]suspect{}
	for _, s := range w.unsettled {
		if now.Sub(s.seen) < reconnectGrace {
			left[s.ID] = s
		}
	}
	const room = maxProxyListBytes / minProxyListEntry
	inSync, connected := 0, []string{}
	all := w.proxies(func(id string) bool {
		delete(left, id)
		connected = append(connected, id)
		inSync++
		return inSync <= room
	})
	w.unsettled, w.passedOver = nil, max(inSync-room, 0)
	for _, p := range all {
		delete(left, p.ID)
		if !p.InSync {
			connected = append(connected, p.ID)
			w.unsettled = append(w.unsettled, suspect{p, now})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(left)) {
		w.unsettled = append(w.unsettled, left[id])
	}
	w.model, w.unlisted, w.serving = model, all, len(all)+len(left) > 0
	w.connected = connected
	w.looked, w.cost = now, time.Since(start)
}

// blame enters in each open answer the proxies that hold it back, and lists the rejected RouteSets.
func (w *ackReporter) blame(now time.Time, open map[mesh.ID]*answer) []mesh.ID {
	rejected := map[mesh.ID]struct{}{}
	for _, s := range w.unsettled {
		held := map[*answer]string{}
		if s.Starting {
			for _, a := range open {
				if holdsBack(s.Proxy, w.heard[a.Token], now) {
					held[a] = typeRejection(s.Proxy)
				}
			}
		}
		for _, id := range s.Lagging {
			owner, rejection := w.owner(id), s.Rejected[id]
			if rejection != "" {
				rejected[owner] = struct{}{}
			}
			if a := open[owner]; a != nil && held[a] == "" {
				held[a] = rejection
			}
		}
		for a, rejection := range held {
			a.add(s.ID, rejection)
		}
	}
	ids := slices.Collect(maps.Keys(rejected))
	rand.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids[:min(len(ids), maxRejected)]
}

// owner is the RouteSet whose rules a host has: its own, or the one that it borrows as an alias.
func (w *ackReporter) owner(id mesh.ID) mesh.ID {
	if h := w.model.Host(id); h != nil && h.RulesFrom != (object.Ref{}) {
		return mesh.IDOf(h.RulesFrom)
	}
	return id
}

// holdsBack reports whether a starting proxy counts against a question. It may have come with
// any host in any state, so it does, with two exceptions that would otherwise block for ever.
func holdsBack(p ads.Proxy, asked, now time.Time) bool {
	if now.Sub(p.Connected) < reconnectGrace {
		// In a large mesh some proxy has always just connected.
		return p.Connected.Sub(asked) < reconnectGrace
	}
	// A client that has answered everything and still wants no routes holds no host.
	return slices.ContainsFunc(p.Types, func(t ads.TypeStatus) bool { return t.Waiting || t.Type == "routes" || t.Type == "virtualHosts" })
}

func typeRejection(p ads.Proxy) string {
	for _, t := range p.Types {
		if t.Rejection != "" {
			return t.Rejection
		}
	}
	return ""
}

func (a *answer) add(proxy, rejection string) {
	a.Lagging++
	if len(a.Names) < maxNames {
		a.Names = append(a.Names, clip(proxy, maxName))
	}
	if rejection != "" && a.Rejection == "" {
		a.Rejecter, a.Rejection = clip(proxy, maxName), clip(rejection, maxRejection)
	}
}

// proxyList lists the proxies of the last look, as JSON.
func (w *ackReporter) proxyList() string {
	if w.unlisted != nil || w.listed == "" {
		w.listed, w.unlisted = encode(newProxyList(w.unlisted, w.passedOver, maxProxyListBytes)), nil
	}
	return w.listed
}
