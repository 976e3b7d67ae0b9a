//go:build !linux

package watch

// openForWriting cannot be told on this system, so only the delays guard against a half-written file.
func openForWriting(string) bool { return false }
