package baseline

import (
	"slices"
	"time"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/routeset/xds/internal/pipeline"
	"github.com/routeset/xds/pkg/cache"
	"github.com/routeset/xds/pkg/mesh"
	"github.com/routeset/xds/pkg/node"
	"github.com/routeset/xds/pkg/object"
	"github.com/routeset/xds/pkg/translate"
	"github.com/routeset/xds/test/bench/fleet"
	"github.com/routeset/xds/test/bench/workload"
)

// compiler gives the stock servers what xds would serve, as DiscoveryResponses of mixed types.
// It runs in the benchmark's process, so it costs them neither time nor memory.
type compiler struct {
	pipeline *pipeline.Pipeline
	snapshot *cache.Snapshot
}

// anyone gets one table for the whole mesh.
var anyone = &translate.Proxy{Profile: translate.Profile{Listen: node.DefaultListen}}

func newCompiler(services int) *compiler {
	c := &compiler{pipeline: pipeline.New(mesh.DefaultOptions(), false)}
	c.apply(workload.Objects(services)...)
	return c
}

func (c *compiler) apply(objects ...*object.Object) {
	c.snapshot = c.pipeline.Apply(object.Added(objects), time.Time{}).Snapshot
}

func (c *compiler) dump() *cache.Dump {
	return c.snapshot.Dump(anyone, slices.Collect(c.snapshot.Hosts()))
}

func (c *compiler) all() ([]byte, error) {
	dump := c.dump()
	body, err := table(dump)
	for _, r := range slices.Concat(dump.Listeners, dump.Clusters, dump.Endpoints) {
		body = append(body, r.SotW...)
	}
	return body, err
}

func (c *compiler) change(change workload.Change) ([]byte, error) {
	c.apply(change.Object())
	if change.Kind == workload.Weight {
		return table(c.dump())
	}
	return c.snapshot.Assignment(fleet.XDS.Cluster(change.Service), anyone.Caller).SotW, nil
}

func table(dump *cache.Dump) ([]byte, error) {
	empty, err := dump.Routes[0].Message()
	if err != nil {
		return nil, err
	}
	table := empty.(*routev3.RouteConfiguration)
	for _, r := range dump.VirtualHosts {
		host, err := r.Message()
		if err != nil {
			return nil, err
		}
		table.VirtualHosts = append(table.VirtualHosts, host.(*routev3.VirtualHost))
	}
	return proto.Marshal(&discoveryv3.DiscoveryResponse{Resources: []*anypb.Any{translate.Pack(table)}})
}
