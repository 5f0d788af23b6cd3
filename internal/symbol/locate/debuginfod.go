package locate

import (
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfod"
)

func (s *search) tryDebuginfod() {
	if !s.hasLocals || s.found.DWARF == "" {
		s.try(s.download("debuginfo"), stored)
	}
	if !s.hasCode {
		s.try(s.download("executable"), stored)
	}
}

// download returns the path of a file of the wanted build, or "". A file is asked
// for once in a run, however many searches want it.
func (s *search) download(artifact string) string {
	client, ids := s.options.Debuginfod, s.ids()
	if client == nil || len(ids) == 0 {
		return ""
	}
	cached := filepath.Join(client.Cache, ids[0], artifact)
	if s.wants(buildIDOf(cached)) {
		return cached
	}
	file, _ := s.downloads.Get(cached, func() (string, error) { return s.askServers(ids[0], artifact, cached), nil })
	return file
}

func (s *search) askServers(id, artifact, cached string) string {
	for _, server := range s.options.Debuginfod.Servers {
		address := server.JoinPath("buildid", id, artifact)
		file, err := s.fetch(address, cached)
		switch {
		case err == nil:
			return file
		case errors.Is(err, debuginfod.ErrNotServed):
			s.tracef("%s: %v", address.Redacted(), err)
		default:
			s.warn(&FileError{address.Redacted(), err})
		}
	}
	return ""
}

// fetch checks a file in the scratch folder before the cache gets it.
func (s *search) fetch(address *url.URL, cached string) (string, error) {
	file, err := s.scratch.newPath(address.Redacted())
	if err != nil {
		return "", err
	}
	err = s.options.Debuginfod.Fetch(s.ctx, address, func() (io.WriteCloser, error) { return os.Create(file) })
	if err == nil && !s.wants(buildIDOf(file)) {
		err = ErrServedOtherBuild
	}
	if err == nil && !s.keep(file, cached) {
		return file, nil
	}
	_ = os.Remove(file) // or it goes with the folder
	return cached, err
}

// keep reports whether it copied a file to the cache. Whatever is in the way
// stays, except the empty file with which elfutils notes a miss.
func (s *search) keep(file, cached string) bool {
	if info, err := os.Lstat(cached); err == nil {
		// It is removed, since a file that took its place would inherit its mode, which may be 000.
		if isMiss := info.Mode().IsRegular() && info.Size() == 0; !isMiss || os.Remove(cached) != nil {
			return false
		}
	}
	err := stage.File(s.ctx, cached, blob.In(filepath.Split(file)).Copy)
	if err != nil {
		s.warn(&FileError{cached, withoutPath(err)})
	}
	return err == nil
}
