package cache

import (
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"

	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/translate"
)

// pureKey names a resource that depends on nothing but its key.
type pureKey struct{ kind, name, table string }

// maxPure bounds how many such resources are kept, since a client can ask for any name.
const maxPure = 1 << 15

func (s *Snapshot) pure(key pureKey, build func() translate.Named) *Resource {
	return cached(s.named, key, func() *Resource { return Encode(build()) })
}

// GRPCListener returns the listener of a gRPC client's target. Every spelling of a host leads to one table.
func (s *Snapshot) GRPCListener(target string, caller mesh.Caller) *Resource {
	table := translate.PlaceholderName
	if a, ok := s.Model.Options.ParseAuthority(target, caller.Namespace); ok && !a.Address.IsValid() {
		table = translate.VirtualHostName(a.ID, a.Port)
	}
	return s.pure(pureKey{"listener", target, table}, func() translate.Named { return translate.GRPCListener(target, table) })
}

// TableHost returns the host that a virtual host or a gRPC route table belongs to, or the zero ID.
func (s *Snapshot) TableHost(name string) mesh.ID {
	host, found := strings.CutPrefix(name, translate.TableName+"/")
	host, _, _ = strings.Cut(host, "@")
	if a, ok := s.Model.Options.ParseAuthority(host, ""); found && ok {
		return a.ID
	}
	return mesh.ID{}
}

// GRPCTable returns a gRPC client's route table, and the bundle that it is from if there is one.
func (s *Snapshot) GRPCTable(name string, p *translate.Proxy) (*Resource, *Bundle) {
	if b := s.Host(s.TableHost(name)).For(p); b != nil {
		for _, table := range b.VirtualHosts {
			if table.Name == name {
				return table, b
			}
		}
	}
	return s.pure(pureKey{kind: "table", name: name}, func() translate.Named { return translate.GRPCUnknownHost(name) }), nil
}

// GRPCBridge is NewGRPCBridge, shared among clients. Both tables must be the server's own, as only their hashes tell them apart.
func (s *Snapshot) GRPCBridge(from, to *Resource) (*Resource, []string) {
	b := cached(s.bridges, bridgeKey{from.Hash, to.Hash}, func() bridge {
		table, added := NewGRPCBridge(from, to)
		return bridge{table, added}
	})
	return b.table, b.added
}

type bridgeKey struct{ from, to uint64 }

type bridge struct {
	table *Resource
	added []string
}

// maxBridges bounds how many bridges are kept. Each is needed for a few seconds.
const maxBridges = 1 << 10

// NewGRPCBridge returns a table that routes as from does and also names the clusters that to adds, with their names.
// It is nil if there are none.
func NewGRPCBridge(from, to *Resource) (*Resource, []string) {
	table := decode[*routev3.RouteConfiguration](from)
	warmUp := translate.GRPCWarmUp(table, decode[*routev3.RouteConfiguration](to))
	added := translate.RouteClusters(warmUp)
	if len(added) == 0 {
		return nil, nil
	}
	table.VirtualHosts[0].Routes = append(table.VirtualHosts[0].Routes, warmUp)
	return Encode(table), added
}

func decode[M proto.Message](r *Resource) M {
	m, err := r.Message()
	if err != nil {
		// These are the bytes that Encode wrote.
		panic(err)
	}
	return m.(M)
}

// GRPCCluster returns a gRPC client's cluster.
func (s *Snapshot) GRPCCluster(name string) *Resource {
	return s.pure(pureKey{kind: "cluster", name: name}, func() translate.Named { return translate.GRPCCluster(name) })
}
