package tree

import "slices"

// Enlist adds an item to an ordered list, or takes it out, in place. For small sets a list is lighter than a map.
func Enlist[T any](list []T, item T, in bool, compare func(a, b T) int) []T {
	// Items often come in order.
	if n := len(list); in && (n == 0 || compare(list[n-1], item) < 0) {
		return append(list, item)
	}
	switch at, found := slices.BinarySearchFunc(list, item, compare); {
	case in == found:
		return list
	case in:
		return slices.Insert(list, at, item)
	default:
		return slices.Delete(list, at, at+1)
	}
}
