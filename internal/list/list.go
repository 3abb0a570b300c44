// Package list holds the few operations on slices that the standard library lacks.
package list

// Map returns what convert makes of each value.
func Map[In, Out any](values []In, convert func(In) Out) []Out {
	converted := make([]Out, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}

// Filter returns the values that keep is true of, in a new slice.
func Filter[T any](values []T, keep func(T) bool) []T {
	var kept []T
	for _, value := range values {
		if keep(value) {
			kept = append(kept, value)
		}
	}
	return kept
}

// Distinct returns the values without repeats, in their first order, in a new slice.
func Distinct[T comparable](values []T) []T {
	seen := make(map[T]bool)
	return Filter(values, func(value T) bool {
		repeat := seen[value]
		seen[value] = true
		return !repeat
	})
}

// Set returns a map in which each of the values is true.
func Set[T comparable](values []T) map[T]bool {
	set := make(map[T]bool, len(values))
	for _, value := range values {
		set[value] = true
	}
	return set
}
