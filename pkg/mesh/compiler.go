package mesh

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/internal/tree"
	"github.com/routeset/xds/pkg/diag"
	"github.com/routeset/xds/pkg/object"
)

// Changed lists what one Apply touched, whether created, changed or deleted.
type Changed struct {
	// Hosts were compiled again. Their routing may have come out the same.
	Hosts []ID
	// Services have other ports, revisions, selectors or policy.
	Services []ID
	// Endpoints names the services whose endpoints differ.
	Endpoints []ID
	// Pods came, went or have other labels.
	Pods []ID
	// Gateways have other listeners or certificates. What is published on a gateway changes with Hosts.
	Gateways []ID
}

// Compiler keeps a Model current. A change costs only the hosts that read the
// changed object. It is not safe for concurrent use, though its Models are.
type Compiler struct {
	model   Model
	objects map[object.Ref]*object.Object

	// slices holds each service's EndpointSlices in name order.
	slices map[ID][]namedSlice
	// claims lists, in order, the Services that have each cluster IP.
	claims map[netip.Addr][]ID
	// domains lists, in order, the RouteSets that may and do claim each public domain.
	domains map[string][]ID
	secrets map[string]secret
	// The indexes from what was read to who read it.
	serviceReaders, routeSetReaders, podReaders index
}

// NewCompiler returns a compiler that holds no objects.
func NewCompiler(options Options) *Compiler {
	return &Compiler{
		model:           Model{Options: options},
		objects:         map[object.Ref]*object.Object{},
		slices:          map[ID][]namedSlice{},
		claims:          map[netip.Addr][]ID{},
		domains:         map[string][]ID{},
		secrets:         map[string]secret{},
		serviceReaders:  newIndex(),
		routeSetReaders: newIndex(),
		podReaders:      newIndex(),
	}
}

// Compile builds a Model from scratch.
func Compile(options Options, objects []*object.Object) *Model {
	model, _ := NewCompiler(options).Apply(object.Added(objects))
	return model
}

type set map[ID]struct{}

func (s set) add(ids ...ID) {
	for _, id := range ids {
		s[id] = struct{}{}
	}
}

// stale is the work that a batch of changes has caused.
type stale struct {
	services, endpoints, hosts, gateways set
	addresses                            []netip.Addr
}

// Apply takes in changes and returns the new Model.
func (c *Compiler) Apply(changes []object.Change) (*Model, Changed) {
	work := &stale{services: set{}, endpoints: set{}, hosts: set{}, gateways: set{}}
	if c.model.gateways.Len() == 0 {
		work.gateways.add(DefaultGateway)
	}
	changed := Changed{Pods: c.storePods(changes, work)}
	c.storeSecrets(changes, work)
	invalid := c.model.invalid.Edit()
	for _, change := range changes {
		c.store(change, work)
		if change.Object != nil && len(change.Object.Problems) > 0 {
			invalid.Set(change.Ref.String(), diag.Problems(change.Object))
		} else if c.model.invalid.Len() > 0 {
			invalid.Delete(change.Ref.String())
		}
	}
	c.model.invalid = invalid.Done()
	c.assignAddresses(work)

	changed.Services = rebuild(&c.model.services, work.services, c.service, equal)
	for _, id := range changed.Services {
		work.endpoints.add(id)
		work.hosts.add(c.serviceReaders.readers[id]...)
	}
	changed.Endpoints = rebuild(&c.model.endpoints, work.endpoints, c.endpoints, (*Endpoints).equal)
	changed.Hosts = rebuild(&c.model.hosts, work.hosts, c.host, func(_, _ hostEntry) bool { return false })
	changed.Gateways = rebuild(&c.model.gateways, work.gateways, c.gateway, equal)
	model := c.model
	return &model, changed
}

func equal[T any](a, b *T) bool { return reflect.DeepEqual(a, b) }

// rebuild brings the stale entries of a table up to date, and lists those that changed. The zero T stands for no entry.
func rebuild[T comparable](table *tree.Map[T], ids set, build func(ID) T, same func(a, b T) bool) []ID {
	if len(ids) == 0 {
		return nil
	}
	var none T
	var changed []ID
	edit := table.Edit()
	// In order, neighbours share the nodes that they look up and change.
	for _, id := range slices.SortedFunc(maps.Keys(ids), ID.Compare) {
		key := id.String()
		before, after := table.Get(key), build(id)
		switch {
		case before == none && after == none, before != none && after != none && same(before, after):
			continue
		case after == none:
			edit.Delete(key)
		default:
			edit.Set(key, after)
		}
		changed = append(changed, id)
	}
	*table = edit.Done()
	return changed
}

// store records one change and marks what read the object.
func (c *Compiler) store(change object.Change, work *stale) {
	switch change.Kind {
	case object.RouteSet, object.Service, object.RioService, object.EndpointSlice:
	default:
		return
	}
	if old := c.objects[change.Ref]; old != nil {
		if onlyStatusDiffers(old, change.Object) {
			return
		}
		c.touch(old, false, work)
		delete(c.objects, change.Ref)
	}
	if change.Object != nil {
		c.touch(change.Object, true, work)
		c.objects[change.Ref] = change.Object
	}
}

// touch marks what depends on an object that is coming or going.
func (c *Compiler) touch(o *object.Object, coming bool, work *stale) {
	id := ID{o.Namespace, o.Name}
	switch value := o.Value.(type) {
	case *discoveryv1.EndpointSlice:
		c.touchSlice(o.Ref, object.SliceFactsOf(value), coming, work)
		return
	case *object.SliceFacts:
		c.touchSlice(o.Ref, value, coming, work)
		return
	case *corev1.Service:
		for _, address := range clusterIPs(value) {
			work.addresses = append(work.addresses, address)
			c.claims[address] = claim(c.claims[address], id, coming)
		}
	case *v1beta1.RouteSet:
		c.claimDomains(o, coming, work)
	}
	work.services.add(id)
	work.hosts.add(id)
	work.hosts.add(c.routeSetReaders.readers[id]...)
	work.hosts.add(revisionHosts(o)...)
}

// assignAddresses gives each touched cluster IP to the first Service that has it.
func (c *Compiler) assignAddresses(work *stale) {
	edit := c.model.addresses.Edit()
	slices.SortFunc(work.addresses, netip.Addr.Compare)
	for _, address := range slices.Compact(work.addresses) {
		claims := c.claims[address]
		work.hosts.add(claims...)
		if len(claims) == 0 {
			delete(c.claims, address)
			edit.Delete(address.String())
		} else {
			edit.Set(address.String(), claims[0])
		}
	}
	c.model.addresses = edit.Done()
}

func (c *Compiler) object(kind object.Kind, id ID) *object.Object {
	return c.objects[object.Ref{Kind: kind, Namespace: id.Namespace, Name: id.Name}]
}
