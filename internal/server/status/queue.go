package status

import (
	"container/list"

	"github.com/routeset/xds/pkg/object"
)

// queue holds each object at most once. The zero queue is empty.
type queue struct {
	order list.List
	at    map[object.Ref]*list.Element
}

// add puts an object first if it is urgent, and else last unless it already has a place.
func (q *queue) add(ref object.Ref, urgent bool) {
	if q.at == nil {
		q.at = map[object.Ref]*list.Element{}
	}
	if q.at[ref] == nil {
		q.at[ref] = q.order.PushBack(ref)
	}
	if urgent {
		q.order.MoveToFront(q.at[ref])
	}
}

func (q *queue) first() (object.Ref, bool) {
	if front := q.order.Front(); front != nil {
		return front.Value.(object.Ref), true
	}
	return object.Ref{}, false
}

func (q *queue) remove(ref object.Ref) {
	if element := q.at[ref]; element != nil {
		q.order.Remove(element)
		// A map never shrinks, and the first sweep makes this one as large as the mesh.
		delete(q.at, ref)
		if len(q.at) == 0 {
			q.at = nil
		}
	}
}
