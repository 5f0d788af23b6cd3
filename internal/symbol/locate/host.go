package locate

import (
	"path/filepath"
	"strings"

	"github.com/mkgmon/mkgmon/image"
)

// Without a build ID, a file on this machine says nothing about the file of that
// path on another. This file has the rules for telling the two machines apart.

// isHostName reports whether a log's host tells one machine from another. A perf
// log that is cut short has none, and neither has any hwpmc log.
func isHostName(host string) bool {
	return host != "" && host != "localhost" && !strings.HasPrefix(host, "localhost.")
}

// mayBeThisHost reports that nothing in the log rules out this machine.
func (s *search) mayBeThisHost() bool { return !isHostName(s.Host) || s.Host == s.hostname }

// trustsThisHost reports whether this machine's files may be used without a build
// ID: the log was recorded here, or the user says that the two machines are alike.
func (s *search) trustsThisHost() bool {
	switch {
	case filepath.Clean(s.options.Sysroot) == "/":
		return true
	case isHostName(s.Host):
		return s.Host == s.hostname
	}
	return isHere(s.Identity) || isHere(s.Program)
}

// isHere reports whether the very file that was mapped is at its path on this
// machine. The device may differ: overlayfs and btrfs show one to perf and another to stat.
func isHere(mapped image.Identity) bool {
	_, sameInode := compareInode(mapped.Path, mapped)
	return sameInode
}

// wasReplaced reports whether the file at path is known not to be the mapped one.
func (s *search) wasReplaced(path string) bool {
	sameDevice, sameInode := compareInode(path, s.Identity)
	return s.Deleted || s.mayBeThisHost() && sameDevice && !sameInode
}

// passOver warns that this machine has a file at path which would have been used
// for a log of its own.
func (s *search) passOver(path string) {
	if s.found.Image == "" && isRegular(path) {
		s.tracef("%s: not used without a build ID", path)
		s.warn(&OtherHostError{s.Host})
	}
}
