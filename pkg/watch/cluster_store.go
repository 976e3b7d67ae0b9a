package watch

import (
	"fmt"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/routeset/xds/api/v1beta1"
	"github.com/routeset/xds/pkg/object"
)

// store is a reflector's store that puts real changes straight on the queue. It stands in
// for a shared informer, whose FIFO and handler goroutines would only add delay.
// One goroutine calls its methods.
type store struct {
	queue   *Queue
	convert func(runtime.Object) *object.Object
	objects map[object.Ref]*object.Object

	// filled is closed once the first list is on the queue.
	filled     chan struct{}
	markFilled func()
}

var _ cache.TransformingStore = (*store)(nil)

func newStore(q *Queue, convert func(runtime.Object) *object.Object) *store {
	filled := make(chan struct{})
	return &store{queue: q, convert: convert, objects: map[object.Ref]*object.Object{}, filled: filled, markFilled: sync.OnceFunc(func() { close(filled) })}
}

// converted is an object on its way through the reflector, which needs its name.
type converted struct{ *object.Object }

func (c converted) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: c.Namespace, Name: c.Name}
}

// object converts what the reflector hands over, unless the transformer already has.
func (s *store) object(item any) (*object.Object, error) {
	switch item := item.(type) {
	case converted:
		return item.Object, nil
	case runtime.Object:
		return s.convert(item), nil
	}
	return nil, fmt.Errorf("a %T is not an API object", item)
}

// Transformer trims each object of a streamed list as it arrives, so that whole Pods never pile up.
func (s *store) Transformer() cache.TransformFunc {
	return func(item any) (any, error) {
		o, err := s.object(item)
		return converted{o}, err
	}
}

func (s *store) Add(item any) error { return s.Update(item) }

func (s *store) Update(item any) error {
	o, err := s.object(item)
	if err == nil && !sameObject(s.objects[o.Ref], o) {
		shareSpec(s.objects[o.Ref], o)
		s.objects[o.Ref] = o
		s.queue.Put(object.Change{Ref: o.Ref, Object: o})
	}
	return err
}

func (s *store) Delete(item any) error {
	o, err := s.object(item)
	if err == nil {
		delete(s.objects, o.Ref)
		s.queue.Put(object.Change{Ref: o.Ref})
	}
	return err
}

func (s *store) Resync() error { return nil }

func (s *store) Replace(items []any, _ string) error {
	all := make([]*object.Object, len(items))
	for i, item := range items {
		var err error
		if all[i], err = s.object(item); err != nil {
			return err
		}
	}
	s.reset(all...)
	return nil
}

// reset puts how a complete list differs from what is known, as one batch.
// That includes the deletions that were missed while no watch was open.
func (s *store) reset(all ...*object.Object) {
	var changes []object.Change
	before := s.objects
	s.objects = make(map[object.Ref]*object.Object, len(all))
	for _, o := range all {
		if old := before[o.Ref]; sameObject(old, o) {
			o = old
		} else {
			changes = append(changes, object.Change{Ref: o.Ref, Object: o})
		}
		s.objects[o.Ref] = o
		delete(before, o.Ref)
	}
	for ref := range before {
		changes = append(changes, object.Change{Ref: ref})
	}
	s.queue.Put(changes...)
	s.markFilled()
}

// shareSpec lets a RouteSet with a new status keep its rules in the memory that the compiler already holds.
func shareSpec(old, next *object.Object) {
	if after, ok := next.Value.(*v1beta1.RouteSet); ok && old != nil {
		if before := old.Value.(*v1beta1.RouteSet); reflect.DeepEqual(before.Spec, after.Spec) {
			after.Spec = before.Spec
		}
	}
}

func sameObject(a, b *object.Object) bool { return reflect.DeepEqual(a, b) }
