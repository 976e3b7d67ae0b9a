package tree

import "slices"

// For small sets, a sorted list is lighter than a map. These functions change one in place.

// InsertSorted adds an item to a sorted list, unless it is there.
func InsertSorted[T any](list []T, item T, compare func(a, b T) int) []T {
	// Items often come in order.
	if n := len(list); n == 0 || compare(list[n-1], item) < 0 {
		return append(list, item)
	}
	at, found := slices.BinarySearchFunc(list, item, compare)
	if found {
		return list
	}
	return slices.Insert(list, at, item)
}

// DeleteSorted takes an item out of a sorted list, if it is there.
func DeleteSorted[T any](list []T, item T, compare func(a, b T) int) []T {
	at, found := slices.BinarySearchFunc(list, item, compare)
	if !found {
		return list
	}
	return slices.Delete(list, at, at+1)
}
