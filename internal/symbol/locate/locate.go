// Package locate finds the files that hold an image's names, and judges whether
// they are the recorded ones. docs/symbols.md gives the order of the search.
package locate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfod"
)

// An Origin is what a log says of the machine that recorded it.
type Origin struct {
	System, Arch, Host, Release string
	KernelID, KernelRef         string
	KernelRefAddr               uint64
	// Program is the first file that was mapped with its inode. If that is on this
	// machine, a log that names no host was recorded here.
	Program image.Identity
	// Log is the path of the log, or "".
	Log string
}

// A Request is all that is known of an image.
type Request struct {
	image.Identity
	Origin
	// TableIDs are the build IDs that the log's header has for the path.
	TableIDs []string
	// Processes mapped the image, and may still be running.
	Processes []Process
	// JITDump is the recorded path of the process's jitdump file, if it had one.
	JITDump string
	// SuppliedOnly rules out the file at the recorded path on this machine.
	SuppliedOnly bool
}

// Files are the paths of an image's files on this machine. Any may be "".
type Files struct {
	// Image has the code, or is a debug file if nothing better was found.
	Image string `json:"code,omitempty"`
	// Symbols has the fullest symbol table, and DWARF the source lines.
	Symbols  string `json:"symbols,omitempty"`
	DWARF    string `json:"dwarf,omitempty"`
	Kallsyms string `json:"kallsyms,omitempty"`
	JIT      string `json:"jit,omitempty"`
}

// All returns the paths that are not "".
func (f Files) All() []string {
	all := slices.Compact([]string{f.Image, f.Symbols, f.DWARF, f.Kallsyms, f.JIT})
	return slices.DeleteFunc(all, func(path string) bool { return path == "" })
}

// Found is the result of a search.
type Found struct {
	Files
	Status  profile.Status
	BuildID string
	// Warnings are for the user. Trace says what each place gave.
	Warnings []error
	Trace    []string
}

// A Locator searches for images. It is safe for concurrent use.
type Locator struct {
	options   Options
	hostname  string
	files     *image.Cache[string, *image.File]
	scratch   scratch
	downloads parallel.Memo[string, string] // by path in the cache
	search    func() []*index
	kernel    func() *index
	unpacked  func() *index // of Options.Tarball
	ownVDSO   func() (string, error)
}

// New checks that the places exist. It reads them when it first needs to.
func New(ctx context.Context, options Options) (*Locator, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if options.Program != "" {
		options.Program, _ = filepath.Abs(options.Program)
	}
	l := &Locator{options: options, files: image.NewCache[string, *image.File](maxOpenFiles, maxOpenBytes)}
	l.hostname, _ = os.Hostname() // without one, no log is taken for this host's
	l.search = sync.OnceValue(func() (indexes []*index) {
		for _, folder := range options.Folders {
			indexes = append(indexes, folder.index(ctx))
		}
		indexes = append(indexes, l.newIndex(ctx, options.Search))
		if options.Tarball.Dir != "" && options.Tarball.Answers == nil {
			indexes = append(indexes, l.unpacked())
		}
		return indexes
	})
	l.unpacked = sync.OnceValue(func() *index { return l.newIndex(ctx, []string{options.Tarball.Dir}) })
	l.kernel = sync.OnceValue(func() *index { return l.newIndex(ctx, options.kernelPlaces()) })
	l.ownVDSO = sync.OnceValues(l.copyVDSO)
	return l, nil
}

// GivenProgram returns Options.Program, or else the tarball's.
func (l *Locator) GivenProgram() Program {
	return cmp.Or(Program{strings.TrimPrefix(l.options.Program, l.options.Tarball.Dir), l.options.Program}, l.options.Tarball.Program)
}

// Close frees what was mapped, and removes the files that were unpacked.
func (l *Locator) Close() {
	l.files.Clear()
	l.scratch.close()
}

// Find searches for an image. It does not fail: what goes wrong is a warning.
func (l *Locator) Find(ctx context.Context, request Request) Found {
	s := &search{Locator: l, ctx: ctx, Request: request, tried: make(map[string]bool)}
	s.want = request.TableIDs
	if request.BuildID != "" {
		s.want = []string{request.BuildID}
	}
	s.proven = len(s.want) > 0
	if len(s.want) == 1 {
		s.found.BuildID = unpadded(s.want[0])
	}
	s.findWithPack(s.packed())
	l.options.Answers.add(request, s.found)
	return s.found
}

func (s *search) findByKind() {
	switch s.Kind {
	case image.Binary:
		s.findBinary()
	case image.Kernel:
		s.findKernel()
	case image.Module:
		s.findModule()
	case image.VDSO:
		s.findVDSO()
	case image.JIT:
		s.findJIT()
	case image.BPF:
		s.found.Status = profile.Verified
		s.tracef("named by the log")
	case image.Memory:
		s.tracef("memory that has no file")
	}
}

// root returns the folder in which recorded paths are looked up, or "" if there is none.
func (s *search) root() string {
	if s.options.Sysroot == "" && s.System == runtime.GOOS {
		return "/"
	}
	return s.options.Sysroot
}

// under returns where a recorded path is below root, or "". Neither ".." nor a
// link leads out: an absolute link starts again at root.
func under(root, recorded string) string {
	if root == "" || !path.IsAbs(recorded) {
		return ""
	}
	if root == "/" {
		return recorded
	}
	root, err := filepath.Abs(root)
	if err != nil {
		return ""
	}
	joined, _ := securejoin.SecureJoin(root, recorded) // "" for a loop of links
	return joined
}

// idKey is equal for two spellings of one build ID. perf keeps 20 bytes of a
// longer ID, and old versions pad a shorter one with zeros.
func idKey(id string) string { return strings.TrimRight(id[:min(len(id), 40)], "0") }

// unpadded undoes that padding for the lengths that linkers use.
func unpadded(id string) string {
	for _, digits := range []int{16, 32} {
		if len(id) == 40 && len(idKey(id)) <= digits {
			return id[:digits]
		}
	}
	return id
}

func (l *Locator) hostFile(name string) string {
	return filepath.Join(cmp.Or(l.options.hostRoot, "/"), name)
}

// Options are the places that the user named.
type Options struct {
	// Program is the binary of an input that does not name its own.
	Program string
	Sysroot string
	// Folders are searched before Search. Unlike those, they are read only once for all locators.
	Folders    []*Folder
	Search     []string // folders, files and perf archive tarballs
	BuildIDDir string
	Kernel     string
	Kallsyms   string
	JITMaps    map[int32]string // by pid
	Debuginfod *debuginfod.Client
	Limits     limit.Set
	Tarball    Tarball
	// Answers, if set, is told what each search gives.
	Answers *Answers
	// hostRoot replaces / for the running kernel's files, in tests.
	hostRoot string
}

func (o *Options) check() error {
	places := []PlaceError{{Role: SysrootRole, Path: o.Sysroot}, {Role: KallsymsRole, Path: o.Kallsyms}}
	if len(o.kernelPlaces()) == 0 {
		places = append(places, PlaceError{Role: KernelRole, Path: o.Kernel})
	}
	for _, place := range o.Search {
		places = append(places, PlaceError{Role: SearchRole, Path: place})
	}
	for _, file := range o.JITMaps {
		places = append(places, PlaceError{Role: JITMapRole, Path: file})
	}
	for _, place := range places {
		if place.Path == "" {
			continue
		}
		info, err := os.Stat(place.Path)
		if err == nil && place.Role == SysrootRole && !info.IsDir() {
			err = ErrNotADirectory
		}
		if err != nil {
			return &PlaceError{place.Role, place.Path, withoutPath(err)}
		}
	}
	return nil
}

// kernelPlaces takes the path as it is and, as pmcstat does, under the root.
func (o *Options) kernelPlaces() []string {
	if o.Kernel == "" {
		return nil
	}
	for _, place := range []string{under(o.Sysroot, path.Join("/", o.Kernel)), o.Kernel} {
		if _, err := os.Stat(place); err == nil {
			return []string{place}
		}
	}
	return nil
}

// findJIT prefers a jitdump file, which has times, to a map.
func (s *search) findJIT() {
	files := []string{s.options.JITMaps[s.PID]}
	dump, perfMap := fmt.Sprintf("jit-%d.dump", s.PID), fmt.Sprintf("/tmp/perf-%d.map", s.PID)
	if s.JITDump != "" {
		dump = s.JITDump
	}
	live, isLive := s.liveProcess()
	usesRoot := s.options.Sysroot != "" || s.trustsThisHost()
	for _, recorded := range []string{dump, perfMap} {
		for _, x := range s.searched() {
			files = append(files, x.byName[path.Base(recorded)]...)
		}
		if s.Log != "" {
			files = append(files, filepath.Join(filepath.Dir(s.Log), path.Base(recorded)))
		}
		if isLive && s.options.Sysroot == "" {
			own := recorded
			if recorded == perfMap { // a container's runtime names it by the pid that it sees
				own = fmt.Sprintf("/tmp/perf-%d.map", live.ownPID())
			}
			files = append(files, under(live.root(), own))
		}
		if usesRoot {
			files = append(files, under(s.root(), recorded))
		}
	}
	i := slices.IndexFunc(files, s.exists)
	if i >= 0 {
		s.found.JIT, s.found.Status = files[i], profile.Unverified
	} else if !usesRoot {
		s.warnOfOtherHost(under(s.root(), dump))
		s.warnOfOtherHost(under(s.root(), perfMap))
	}
}

// IsJITDump reports whether a mapped file is a runtime's jitdump file. It maps
// that only so that the log has the path.
func IsJITDump(recorded string) bool {
	return path.Ext(recorded) == ".dump" && jitFile().MatchString(path.Base(recorded))
}
