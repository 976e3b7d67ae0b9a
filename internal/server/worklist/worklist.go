// Package worklist orders waiting work so that the latest edit goes first.
//
// client-go's workqueue cannot take its place. That serves items in the order of their arrival, so an edit would wait
// behind a whole mesh of rate-limited writes, and it can neither show its first item nor withdraw one.
package worklist

import "container/list"

// List holds each item at most once. The zero List is empty. It is not safe for concurrent use.
type List[T comparable] struct {
	order list.List
	at    map[T]*list.Element
}

// Add puts an item first if it is urgent, and else last unless it already has a place.
func (l *List[T]) Add(item T, urgent bool) {
	if l.at == nil {
		l.at = map[T]*list.Element{}
	}
	if l.at[item] == nil {
		l.at[item] = l.order.PushBack(item)
	}
	if urgent {
		l.order.MoveToFront(l.at[item])
	}
}

// Len counts the items.
func (l *List[T]) Len() int { return l.order.Len() }

// First returns the first item, and leaves it in its place. The List must not be empty.
func (l *List[T]) First() T { return l.order.Front().Value.(T) }

// Remove takes an item out, if it is there.
func (l *List[T]) Remove(item T) {
	element := l.at[item]
	if element == nil {
		return
	}
	l.order.Remove(element)
	delete(l.at, item)
	// A map never shrinks, and the first sweep makes this one as large as the mesh.
	if len(l.at) == 0 {
		l.at = nil
	}
}
