package input

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/base/tarball"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// A Pack is an input and every file that reading it here takes. It must be closed.
type Pack struct {
	// Result is what reading it gave, which tells what is missing.
	Result
	// Path is where the log or profile lies, and Input has its files. Files has all the others.
	Path         string
	Input, Files []Member

	index   packIndex
	closers []func()
}

// A Member is a file of a pack.
type Member struct {
	// Name is the one in the pack, Path the one to read, and Origin the one for messages.
	Name, Path, Origin string
	Size               int64
	// Image is the recorded path of the first image that needs the file, if it is that image's own.
	Image string

	content []byte // in place of the file's, unless nil
}

// Close removes the temporary files.
func (p *Pack) Close() {
	for _, remove := range p.closers {
		remove()
	}
}

// NewPack reads an input to learn which files that takes.
func NewPack(ctx context.Context, name string, o Options) (*Pack, error) {
	u, err := Unpack(ctx, name, o)
	if err != nil {
		return nil, err
	}
	p := &Pack{Path: u.Path, closers: []func(){u.Close}}
	if err := p.gather(ctx, name, u.Options); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pack) gather(ctx context.Context, name string, o Options) error {
	answers := new(locate.Answers)
	places := o.Locate
	places.Answers, places.Limits, o.Name = answers, o.Limits, name
	resolver, err := symbol.NewResolver(ctx, places)
	if err != nil {
		return err
	}
	p.closers = append(p.closers, resolver.Close)
	add := p.addProfile
	if loaderOf(Source{Name: p.Path}) == nil && !NamesArchive(p.Path) {
		add = p.addLog
	}
	if err := add(ctx, resolver, o); err != nil {
		return err
	}
	p.index.Format, p.index.Program, p.index.Images = packFormat, resolver.GivenProgram().Path, answers.Sorted()
	if p.IsStored { // It has the names of these already, and kallsyms would give away the kernel's place.
		p.index.Images = slices.DeleteFunc(p.index.Images, func(a locate.Answer) bool { return a.Image == "" })
	}
	p.dropUnusable()
	if err := p.addFiles(resolver); err != nil {
		return err
	}
	return p.trimKallsyms(resolver)
}

// trimKallsyms leaves in each kallsyms what the profile needs, since the rest would lay open the whole kernel.
func (p *Pack) trimKallsyms(resolver *symbol.Resolver) (err error) {
	users := make(map[string][]*profile.Image) // by the name in the pack
	for _, a := range p.index.Images {
		for _, img := range p.Profile.Images {
			if a.Kallsyms != "" && img.Path == a.Name.Path {
				users[a.Kallsyms] = append(users[a.Kallsyms], img)
			}
		}
	}
	for i := range p.Files {
		if m := &p.Files[i]; users[m.Name] != nil {
			if m.content, err = resolver.TrimKallsyms(m.Path, users[m.Name]); err != nil {
				return err
			}
			m.Size = int64(len(m.content))
		}
	}
	return nil
}

// dropUnusable leaves out a list that gave no names, such as kallsyms without addresses, since it would keep out the receiver's.
func (p *Pack) dropUnusable() {
	isNamed := make(map[string]bool)
	for _, img := range p.Profile.Images {
		isNamed[img.Path] = isNamed[img.Path] || img.Status.Found()
	}
	for i, a := range p.index.Images {
		if (a.Kallsyms != "" || a.JIT != "") && !isNamed[a.Name.Path] {
			p.index.Images[i] = locate.Answer{Name: a.Name, Mapping: a.Mapping}
		}
	}
}

func (p *Pack) addLog(ctx context.Context, resolver *symbol.Resolver, o Options) error {
	if IsReadOnce(p.Path) {
		stream := logfile.Stream(ctx, p.Path, o.Stdin)
		defer stream.Close()
		err := p.makeTemporary("log", func(file string) error {
			return stage.File(ctx, file, func(w io.Writer) error {
				_, err := io.Copy(w, stream)
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	o.NoTimeline, p.index.PMCVersion, p.index.PMCWordSize = true, o.PMCVersion, o.PMCWordSize
	r, err := collect.LogsWith(ctx, resolver, []string{p.Path}, withImports(o.Options))
	if err != nil {
		return err
	}
	p.Profile, p.Warnings, p.Notes = r.Profile, r.Warnings, r.Notes
	return p.addInput(logfile.Files(p.Path))
}

// addProfile looks for the binaries that annotate reads. An archive's entries become a profile directory.
func (p *Pack) addProfile(ctx context.Context, resolver *symbol.Resolver, o Options) error {
	r, err := Load(ctx, Named(p.Path), o)
	if err != nil {
		return err
	}
	p.Result, p.IsStored = *r, true
	if !IsProfile(p.Path) {
		err = p.makeTemporary("profile", func(dir string) error {
			_, err := profdir.Target{Path: dir}.Write(ctx, r.Dir) // what a gmon file cannot hold, the profile still has
			return err
		})
	}
	if err != nil {
		return err
	}
	_, p.Notes, err = resolver.Symbolize(ctx, p.Profile, o.StackBudget)
	if err != nil {
		return err
	}
	files, err := profdir.Owned(p.Path)
	for i, name := range files {
		files[i] = filepath.Join(p.Path, name)
	}
	return cmp.Or(err, p.addInput(files))
}

// makeTemporary has write put the input in a temporary folder.
func (p *Pack) makeTemporary(name string, write func(path string) error) error {
	dir, remove, err := stage.Scratch()
	if err != nil {
		return err
	}
	p.Path, p.closers = filepath.Join(dir, name), append(p.closers, remove)
	if err := write(p.Path); err != nil {
		return err
	}
	return os.Chmod(p.Path, 0o700) // nothing says who else may read it
}

// addInput takes those of files that exist, each of which is p.Path or lies under it.
func (p *Pack) addInput(files []string) error {
	whole, err := filepath.Abs(p.Path)
	p.index.Input = inputFolder + memberName(whole)
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			within, _ := filepath.Rel(p.Path, file)
			p.Input = append(p.Input, Member{Name: path.Join(p.index.Input, within), Path: file, Origin: file, Size: info.Size()})
		}
	}
	return err
}

// addFiles gives each file a folder of its own. It keeps its base name, by which split debug files are found.
func (p *Pack) addFiles(resolver *symbol.Resolver) (failure error) {
	names := make(map[string]string)
	add := func(file string, owner locate.ImageName) string {
		if names[file] != "" {
			return names[file]
		}
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			failure = cmp.Or(err, fmt.Errorf("%s cannot be read twice; copy it to a file, and name that", file))
			return ""
		}
		origin := resolver.NameOf(file)
		base := memberName(origin)
		if owner.Kind == image.VDSO {
			base = "vdso"
		} else if origin != file { // TARBALL:MEMBER
			base = cmp.Or(base[strings.LastIndex(base, ":")+1:], base)
		}
		names[file] = path.Join("files", strconv.Itoa(len(p.Files)+1), base)
		p.Files = append(p.Files, Member{Name: names[file], Path: file, Origin: origin, Size: info.Size(), Image: owner.Path})
		return names[file]
	}
	var parts []string // dwz's files and split units, among the rest
	for _, note := range p.Notes {
		parts = append(parts, note.Files...)
	}
	for i := range p.index.Images {
		a := &p.index.Images[i]
		for _, file := range namedFiles(&a.Files) {
			*file = add(*file, a.Name)
		}
	}
	slices.Sort(parts)
	for _, file := range parts {
		if _, release, err := resolver.Open(file); err == nil {
			release()
			add(file, locate.ImageName{})
		}
	}
	return failure
}

// memberName returns a base name that JSON can hold.
func memberName(file string) string { return strings.ToValidUTF8(filepath.Base(file), "_") }

// Write writes the pack as a tar file, compressed with zstd.
func (p *Pack) Write(ctx context.Context, w io.Writer) error {
	index, err := json.MarshalIndent(p.index, "", "\t")
	if err != nil {
		return err
	}
	compressor, err := zstd.NewWriter(w)
	if err != nil {
		return err
	}
	defer compressor.Reset(io.Discard) // which, after a failure, waits for its last write
	members := tar.NewWriter(compressor)
	if err := members.WriteHeader(header(locate.PackIndex, int64(len(index)), FileTime(p.Path))); err != nil {
		return err
	}
	if _, err := members.Write(index); err != nil {
		return err
	}
	if err := compressor.Flush(); err != nil { // so that a pack which is cut short is still known for one
		return err
	}
	for _, list := range [][]Member{p.Input, p.Files} {
		for i := range list {
			if err := list[i].write(ctx, members); err != nil {
				return err
			}
		}
	}
	return cmp.Or(members.Close(), compressor.Close())
}

// header cuts the time to seconds as an entry's date does, where tar would round it.
func header(name string, size int64, modified time.Time) *tar.Header {
	return &tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: modified.Truncate(time.Second)}
}

func (m *Member) write(ctx context.Context, members *tar.Writer) error {
	file, err := locate.OpenRegular(m.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	content := io.Reader(file)
	if m.content != nil {
		content = bytes.NewReader(m.content)
	}
	if err := members.WriteHeader(header(m.Name, m.Size, FileTime(m.Path))); err != nil {
		return err
	}
	n, err := io.Copy(members, tarball.Interruptible(ctx, io.LimitReader(content, m.Size)))
	if err == nil && n < m.Size {
		return fmt.Errorf("%s shrank while it was being read; run again when nothing is writing it", m.Origin)
	}
	return err
}
