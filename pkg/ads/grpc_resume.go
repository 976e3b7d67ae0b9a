package ads

import (
	"encoding/base64"
	"slices"
	"strings"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"google.golang.org/protobuf/proto"

	"github.com/routeset/xds/pkg/cache"
)

// A bridge is made from the table that a client routes by, which a server that it reconnects to has never seen.
// So the version of each RDS response carries a copy of the tables, and the client brings it back.

// maxTableCopies bounds the bytes of tables in one version. A client with more gets no bridge after a reconnect.
const maxTableCopies = 1 << 20

// attachTables returns the attachment that holds copies of some tables, or "" if they are too large.
func attachTables(tables []*cache.Resource) string {
	size := 0
	copies := make([]string, len(tables))
	for i, table := range tables {
		size += len(table.Body())
		if size > maxTableCopies {
			return ""
		}
		copies[i] = base64.RawStdEncoding.EncodeToString(table.Body())
	}
	return strings.Join(copies, " ")
}

// attachedTables is the inverse of attachTables. It returns the tables in name order, or nil for anything else.
// They are the client's own word, so no other client may be sent them.
func attachedTables(attachment string) []*cache.Resource {
	if len(attachment) > 2*maxTableCopies || strings.Count(attachment, " ") >= maxNamed {
		return nil
	}
	var tables []*cache.Resource
	for text := range strings.FieldsSeq(attachment) {
		var table routev3.RouteConfiguration
		body, err := base64.RawStdEncoding.DecodeString(text)
		if err != nil || proto.Unmarshal(body, &table) != nil {
			return nil
		}
		tables = append(tables, cache.Encode(&table))
	}
	slices.SortFunc(tables, func(a, b *cache.Resource) int { return strings.Compare(a.Name, b.Name) })
	return tables
}

func findTable(sorted []*cache.Resource, name string) *cache.Resource {
	at, found := slices.BinarySearchFunc(sorted, name, func(r *cache.Resource, name string) int { return strings.Compare(r.Name, name) })
	if !found {
		return nil
	}
	return sorted[at]
}

// noteHeld takes in the first request of a type.
func (g *grpcClient) noteHeld(r *request) {
	// A client may repeat a version although it has dropped the resources.
	g.types[r.kind].accepted = ""
	if r.kind == routes {
		dropped := func(t *cache.Resource) bool { return !slices.Contains(r.names, t.Name) }
		g.inherited = slices.DeleteFunc(attachedTables(r.attachment), dropped)
		g.routing = g.inherited
	}
}

// holdTables serves a client that may be ahead of the server. It keeps its tables, and gets those that it lacks.
func (g *grpcClient) holdTables(newest []*cache.Resource) {
	if g.tables.inherited && len(g.inherited) == 0 {
		// Any table may be one that it has.
		return
	}
	tables := slices.Clone(newest)
	for i, table := range tables {
		if held := findTable(g.routing, table.Name); held != nil {
			tables[i] = held
		}
	}
	g.routing = tables
	g.sendTables(tables)
}
