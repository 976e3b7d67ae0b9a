package ads

import (
	"slices"
	"strings"

	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// demand is what a delta proxy has asked for and not yet been told.
type demand struct {
	asks []ask
	// aliases lists, for each virtual host of the round, the names that paused requests wait under.
	aliases map[string][]string
	// absent lists the aliases that no host answers to.
	absent []string
	// claimed has the hosts that the proxy came with. It is not nil from its first request until the next stage.
	claimed map[mesh.ID]*cache.Bundle
}

// ask is a subscription to mesh/ plus a Host header.
type ask struct {
	alias string
	// repeated says that it was made on an earlier stream too, and denied that it was told of no host then.
	repeated, denied bool
}

// Bounds on the asks that wait for a round. Past them, unknown names are answered at once.
const (
	maxAsks = 4096
	// maxAliasBytes is above the length of any host's name.
	maxAliasBytes = 512
)

func (e *envoy) ask(r *request, first bool) {
	newest := e.server.Snapshot()
	if first {
		e.claim(r.held, newest)
	}
	refusals := &response{kind: virtualHosts}
	for _, alias := range r.names {
		switch {
		case alias == "*" || alias == translate.TableName:
			// The wildcard only asks for what the server would send anyway.
		case len(alias) > maxAliasBytes && !first:
			refusals.addAbsent(alias)
		default:
			e.asks = append(e.asks, ask{alias, first, r.held[alias] == absentVersion})
		}
	}
	if !first && len(e.asks) > maxAsks {
		e.shed(refusals, newest)
	}
	if len(refusals.buffers) > 0 {
		e.send(refusals)
	}
}

// shed answers the asks for unknown names without waiting for a round, and drops repeats of the others.
func (e *envoy) shed(r *response, newest *cache.Snapshot) {
	seen := map[string]bool{}
	e.asks = slices.DeleteFunc(e.asks, func(a ask) bool {
		if authority, _, found := e.resolve(a.alias, newest); !found {
			if authority != (mesh.Authority{}) {
				e.scope.overflow()
			}
			r.addAbsent(a.alias)
			return true
		}
		dup := seen[strings.ToLower(a.alias)]
		seen[strings.ToLower(a.alias)] = true
		return dup
	})
}

// claim notes the virtual hosts that a proxy came with. They stay in its scope.
func (e *envoy) claim(held map[string]string, newest *cache.Snapshot) {
	e.claimed = make(map[mesh.ID]*cache.Bundle, len(held))
	for name, version := range held {
		if version == absentVersion {
			continue
		}
		// The placeholder, and any name that this server would not give, go under the zero ID.
		id := newest.TableHost(name)
		if e.claimed[id] == nil {
			e.claimed[id] = &cache.Bundle{ID: id}
		}
		e.claimed[id].VirtualHosts = append(e.claimed[id].VirtualHosts, &cache.Resource{Name: name, Version: version})
		e.resumed = true
	}
}

// isClaim reports whether only the names and versions of a bundle are known.
func isClaim(b *cache.Bundle) bool {
	return b != nil && len(b.VirtualHosts) > 0 && b.VirtualHosts[0].Delta == nil
}

// resolve finds the virtual host that an alias names.
func (e *envoy) resolve(alias string, s *cache.Snapshot) (a mesh.Authority, id mesh.ID, found bool) {
	text, prefixed := strings.CutPrefix(alias, translate.TableName+"/")
	a, ok := s.Model.Options.ParseAuthority(text, e.proxy.Caller.Namespace)
	if !prefixed || !ok {
		return mesh.Authority{}, id, false
	}
	host, _ := s.Model.Resolve(a)
	if host == nil {
		return a, a.ID, false
	}
	return a, host.ID, true
}

// resolveAsks lists the hosts that the asks and claims bring into scope, and notes how to answer each ask.
func (e *envoy) resolveAsks(target *cache.Snapshot) []mesh.ID {
	var ids []mesh.ID
	for id := range e.claimed {
		if id != (mesh.ID{}) {
			ids = append(ids, id)
		}
	}
	for _, asked := range e.asks {
		a, id, found := e.resolve(asked.alias, target)
		if a.Address.IsValid() {
			e.scope.rememberAddress(a.Address)
		}
		if id != (mesh.ID{}) {
			ids = append(ids, id)
		}
		if !found {
			if !asked.denied {
				e.absent = append(e.absent, asked.alias)
			}
			continue
		}
		e.server.called.add(e.proxy.Caller, id)
		// No request waits for a host that the proxy came with.
		if name := translate.VirtualHostName(id, a.Port); !asked.repeated || versionIn(e.claimed[id], name) != versionIn(target.Host(id).For(&e.proxy), name) {
			if e.aliases == nil {
				e.aliases = map[string][]string{}
			}
			e.aliases[name] = append(e.aliases[name], asked.alias)
		}
	}
	e.asks = nil
	return ids
}

// isAsked reports whether requests wait for a bundle, which may be nil.
func (e *envoy) isAsked(b *cache.Bundle) bool {
	return len(e.aliases) > 0 && b != nil && slices.ContainsFunc(b.VirtualHosts, func(vh *cache.Resource) bool { return len(e.aliases[vh.Name]) > 0 })
}

func (e *envoy) answeredAliases(b *cache.Bundle) {
	if len(e.aliases) > 0 && b != nil {
		for _, vh := range b.VirtualHosts {
			delete(e.aliases, vh.Name)
		}
	}
}
