package locate

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/tarball"
)

var tarballSuffix = lazy.Regexp(`(?i)\.(tar(\.(gz|bz2|xz|zstd?))?|tgz|tbz2?|txz|tzst)$`)

// noteTarball takes any file of a folder. It passes over a pack, whose files are those of its own log.
func (x *index) noteTarball(file string) {
	suffix := tarballSuffix().FindString(file)
	if suffix == "" || IsPack(file) {
		return
	}
	log, _ := filepath.Abs(strings.TrimSuffix(file, suffix)) // "" is no log
	if _, err := os.Stat(log); err != nil || suffix != ".tar.bz2" {
		x.tarballs = append(x.tarballs, file)
		return
	}
	if x.logsTarballs == nil {
		x.logsTarballs = make(map[string]string)
	}
	x.logsTarballs[log] = file
}

// searched returns the user's places, and then the tarballs in those, so that a loose file wins by name.
// A log that has a tarball of its own is spared those of other logs, of which an inbox gains one a night.
func (s *search) searched() []*index {
	indexes := slices.Clip(s.search())
	for _, x := range s.search() {
		ofLogs := slices.Sorted(maps.Values(x.logsTarballs))
		if len(ofLogs) > 1 {
			if log, _ := filepath.Abs(s.Log); x.logsTarballs[log] != "" {
				ofLogs = []string{x.logsTarballs[log]}
			}
		}
		for _, files := range [][]string{ofLogs, x.tarballs} {
			if len(files) > 0 {
				folder, _ := x.scratch.tarballs.LoadOrStore(strings.Join(files, "\x00"), &Folder{files: index{places: files, scratch: x.scratch, limits: x.limits}})
				indexes = append(indexes, folder.(*Folder).index(s.ctx))
			}
		}
	}
	return indexes
}

// addTarball unpacks members under names of its own, and follows no link.
func (x *index) addTarball(ctx context.Context, source io.Reader, name string, outermost bool) error {
	return tarball.Walk(ctx, source, x.limits, func(header *tar.Header, member io.Reader) error {
		content := bufio.NewReader(member)
		head, _ := content.Peek(len(elf.ELFMAG)) // a short member is not wanted
		switch base := path.Base(header.Name); {
		case header.Typeflag != tar.TypeReg:
		case outermost && strings.HasPrefix(base, "perf.symbols.tar"): // from perf archive --all
			return x.addTarball(ctx, content, name, false)
		case bytes.Equal(head, []byte(elf.ELFMAG)) || base == "kallsyms" || jitFile().MatchString(base) || moduleFile().MatchString(base):
			file, err := x.scratch.put(name+":"+header.Name, content)
			if err != nil {
				return err
			}
			x.add(file, header.Name)
		}
		return nil
	})
}
