package ingest

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A Shard is one of Count parts of an inbox. The zero value is the whole.
type Shard struct{ Index, Count int }

// has goes by a file's name alone, so that shards agree whatever each of them finds.
func (s Shard) has(name string) bool {
	sum := sha256.Sum256([]byte(name))
	return s.Count == 0 || binary.BigEndian.Uint64(sum[:])%uint64(s.Count) == uint64(s.Index)
}

// A Log is a file of an inbox, or a directory from perf record --threads.
type Log struct {
	// Path starts with the inbox's, and HostDir is the folder of the inbox that it is in.
	Path, HostDir string
	name          string // within the inbox, with slashes
	labelling
	// err is why it cannot be read.
	err error
}

func (l Log) host() string {
	host, _, _ := strings.Cut(l.name, "/")
	return host
}

var (
	// passingName matches hidden files, and the names under which tools copy.
	passingName = lazy.Regexp(`(?i)^\.|^lost\+found$|\.(tmp|part|partial|filepart|crdownload)$`)

	errNoHost   = errors.New("it is in no host's folder; move it into one")
	errHostName = errors.New("its host's folder has a name that is not UTF-8, and so can be no label; rename the folder")
)

// IsLogName reports a file that is meant to be a log, and so fails if it is not.
func IsLogName(name string) bool {
	name = strings.ToLower(path.Base(name))
	switch ext := path.Ext(name); ext {
	case ".gz", ".zst", ".xz", ".bz2":
		name = strings.TrimSuffix(name, ext)
	}
	switch path.Ext(name) {
	case ".data", ".perf", ".pmc", ".pmclog", ".pmcstat", ".folded", ".collapsed", ".pprof":
		return true
	case ".log", ".out":
		return strings.Contains(name, "pmc")
	}
	return false
}

// A scan finds the logs of one shard.
type scan struct {
	Options
	logs   []Log
	labels labelFiles
	// others are the files that are no logs, such as binaries, and strayLabels is as in Run.
	others, strayLabels []string
}

func (s *scan) path(name string) string { return filepath.Join(s.Inbox, filepath.FromSlash(name)) }

func (s *scan) folder(dir string) error {
	entries, err := os.ReadDir(s.path(dir) + string(filepath.Separator))
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		isOtherShards := entry.Type().IsRegular() && !s.Shard.has(name)
		if !isOtherShards && !passingName().MatchString(entry.Name()) {
			s.visit(name, entry)
		}
	}
	s.findLabels(dir, entries, err)
	return err
}

func (s *scan) visit(name string, entry fs.DirEntry) {
	isInHostDir := strings.Contains(name, "/")
	info, err := os.Stat(s.path(name))
	switch {
	case err != nil:
		isGone := errors.Is(err, fs.ErrNotExist) && entry.Type() != fs.ModeSymlink // renamed since it was listed
		mayBeHost := !isInHostDir
		if !isGone && (mayBeHost || IsLogName(name) || isInLogsPlace(name)) {
			s.found(name, err)
		}
	case !info.IsDir():
		s.file(name, info)
	case archive.IsFolder(s.path(name)):
	case isInHostDir && s.isThreadsLog(name):
		s.found(name, nil)
	case entry.IsDir() || !isInHostDir: // a link further down could lead in a circle
		if err := s.folder(name); err != nil {
			s.found(name, err)
		}
	}
}

func (s *scan) isThreadsLog(dir string) bool {
	_, err := os.Lstat(s.path(dir + "/data.0"))
	return err == nil && s.IsLog(s.path(dir+"/data"))
}

func (s *scan) file(name string, info fs.FileInfo) {
	switch {
	case !s.Shard.has(name):
	case !info.Mode().IsRegular():
		s.others = append(s.others, s.path(name))
	case !IsLogName(name) && !s.IsLog(s.path(name)):
		s.other(name)
	case !strings.Contains(name, "/"):
		s.found(name, errNoHost)
	default:
		s.found(name, nil)
	}
}

// isInLogsPlace leaves out a host's subfolders, which may hold a copy of its whole tree.
func isInLogsPlace(name string) bool {
	return strings.Count(name, "/") == 1 && !companionName().MatchString(path.Base(name)) && !labelFileName().MatchString(path.Base(name))
}

// other takes a file that is no log, by its name or its start.
func (s *scan) other(name string) {
	if isInLogsPlace(name) {
		if err := checkIsProgram(s.path(name)); err != nil {
			s.found(name, err)
			return
		}
	}
	s.others = append(s.others, s.path(name))
}

func (s *scan) found(name string, err error) {
	if s.Shard.has(name) {
		l := Log{Path: s.path(name), name: name, err: err}
		l.HostDir = s.path(l.host())
		if err == nil && !utf8.ValidString(l.host()) {
			l.err = errHostName
		}
		s.logs = append(s.logs, l)
	}
}

// ErrJunk is for a file that lies where logs do, and has no other business
// there. It may be a log that has lost its start, so it is not passed over.
var ErrJunk = errors.New("it is neither a log nor a binary")

// companionName matches what hosts send with their logs, in either form: plain or compressed.
var companionName = lazy.Regexp(`(?i)(` +
	`^(kallsyms|system\.map|vmlinu[xz]|readme|license|makefile|(md5|sha\d*)sums).*|^(modules|lock)|^jit-\d+\.dump|` +
	`\.(so(\.\d+)*|ko|debug|dwp|dwo|map|sym|a|jar|class|wasm|tar|tgz|tbz2?|txz|tzst|` + // code and symbols
	`c|cc|cpp|cxx|h|hh|hpp|s|go|mod|rs|java|js|py|sh|md|` + // sources
	`md5|sha\d*|sum|sig|asc|lock|done)` + // a sender's checksums and marks
	`)(\.(gz|zstd?|xz|bz2))?$`)

// checkIsProgram returns ErrJunk unless a file is a binary or a script.
func checkIsProgram(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, int64(len(elf.ELFMAG))))
	if err != nil || string(head) == elf.ELFMAG || bytes.HasPrefix(head, []byte("#!")) {
		return err
	}
	return ErrJunk
}
