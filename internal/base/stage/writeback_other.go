//go:build !linux

package stage

// StartWriteback does nothing, since only Linux can start to write a file without waiting.
func StartWriteback(string) {}
