package symbol

import (
	"context"
	"debug/elf"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// The debug files that are kept between uses. That has room for libc's, and the loader's.
const maxDebugFiles, maxDebugBytes = 8, 20 << 20

// A debugFile is an open file of DWARF, with as much of its sections as has been inflated.
type debugFile struct {
	*image.File
	streams debuginfo.Streams
	release func()
}

func (d debugFile) Size() int64 { return d.File.Size() + d.streams.Size() }

func (d debugFile) Close() error {
	d.release()
	return nil
}

func (r *Resolver) openDebugFile(path string) (file debugFile, release func(), err error) {
	return r.debugFiles.Get(path, func() (debugFile, error) {
		f, release, err := r.Open(path)
		if err != nil {
			return debugFile{}, err
		}
		return debugFile{f, debuginfo.StreamsOf(f), release}, nil
	})
}

// Preload reads an image's symbols, so that Name finds them in memory. Name reports any error.
// It returns the file of debug data that is worth giving to InflateAhead, or "".
func (r *Resolver) Preload(ctx context.Context, request locate.Request) string {
	named, err := r.Name(ctx, request, false)
	if err != nil || named.isGo {
		return ""
	}
	return named.files.DWARF
}

// InflateAhead works on a file's compressed sections until stop is closed. One core has to
// do all of each, so AddLines would leave the others idle. AddLines reports any error.
func (r *Resolver) InflateAhead(path string, stop <-chan struct{}) {
	_ = guard(func() error {
		file, release, err := r.openDebugFile(path)
		if err != nil {
			return err
		}
		defer release()
		if s := elflayout.DebugSection(file.ELF, "info"); s != nil && s.Flags&elf.SHF_COMPRESSED != 0 && file.Size() <= maxDebugBytes {
			file.streams.ReadAhead(stop)
		}
		return nil
	})
}
