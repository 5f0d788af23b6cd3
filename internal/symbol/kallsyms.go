package symbol

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/hextext"
)

const (
	maxKallsymsSize = 512 << 20
	kernelPath      = "[kernel]"
	// maxFuncSize ends a function that nothing follows for a long way.
	maxFuncSize = 1 << 20
)

// kallsyms is a copy of /proc/kallsyms.
type kallsyms struct {
	names   strings.Builder           // of the code, which take half the memory of the text
	lines   map[string][]kernelSymbol // by the image's Path
	anchors map[image.Anchor]uint64
}

// A kernelSymbol has no pointer, since the collector would follow a hundred thousand.
// One that is not code has no name: it only ends the function before.
type kernelSymbol struct {
	addr               uint64
	nameStart, nameEnd uint32 // in names
}

// readKallsyms reads lines of "ADDRESS TYPE name [module]".
func readKallsyms(r io.Reader) (*kallsyms, error) {
	const likelySymbols, likelyNameBytes = 1 << 17, 24
	p := kallsymsParser{
		kallsyms: &kallsyms{lines: make(map[string][]kernelSymbol), anchors: make(map[image.Anchor]uint64)},
		owner:    kernelPath, list: make([]kernelSymbol, 0, likelySymbols),
	}
	p.names.Grow(likelySymbols * likelyNameBytes)
	if err := hextext.ReadParts(r, maxKallsymsSize, p.addLines); err != nil {
		return nil, err
	}
	if !p.sawAddress {
		return nil, errors.New("it shows no addresses; copy it as root, or lower kernel.kptr_restrict")
	}
	p.lines[p.owner] = p.list
	return p.kallsyms, nil
}

type kallsymsParser struct {
	*kallsyms
	number     int            // of the last line
	owner      string         // of the last symbol
	list       []kernelSymbol // the owner's
	sawAddress bool
}

func (p *kallsymsParser) addLines(text string) error {
	if p.number == 0 && strings.Contains(text[:min(len(text), 100)], "The real System.map") {
		return errors.New("it is Debian's stub; the real System.map is in the kernel's -dbg package")
	}
	for raw := range strings.Lines(text) {
		p.number++
		line := strings.TrimSpace(raw)
		if line == "" || line[0] == '#' {
			continue
		}
		addr, rest, ok := hextext.Number(line)
		kind, rest := hextext.Field(rest)
		name, module := hextext.Field(rest)
		if ok && len(kind) == 1 && name != "" {
			p.add(addr, kind, name, cmp.Or(module, kernelPath))
		} else if strings.HasSuffix(raw, "\n") || p.number == 1 { // else the copy was cut short
			// Skipping a line would give its code to the function before.
			return fmt.Errorf("line %d is not \"ADDRESS TYPE name\"; copy /proc/kallsyms as it is", p.number)
		}
	}
	return nil
}

func (p *kallsymsParser) add(addr uint64, kind, name, module string) {
	if module != p.owner {
		p.lines[p.owner] = p.list
		p.owner, p.list = strings.Clone(module), p.lines[module]
	}
	anchor, isAnchor := kernelAnchor(name)
	if isAnchor && p.owner == kernelPath {
		p.anchors[anchor] = addr
	}
	symbol := kernelSymbol{addr: addr}
	isCode := kind == "t" || kind == "T" || kind == "w" || kind == "W"
	if isCode && name[0] != '$' || isAnchor {
		symbol.nameStart, symbol.nameEnd = uint32(p.names.Len()), uint32(p.names.Len()+len(name))
		p.names.WriteString(name)
	}
	p.list, p.sawAddress = append(p.list, symbol), p.sawAddress || addr != 0
}

func (r *Resolver) readKallsyms(file string) (*kallsyms, error) {
	return r.kallsyms.Get(file, func() (*kallsyms, error) { return readFile(r.ctx, file, readKallsyms) })
}

func (k *kallsyms) sorted(path string) []kernelSymbol {
	list := k.lines[path]
	if slices.IsSortedFunc(list, func(a, b kernelSymbol) int { return cmp.Compare(a.addr, b.addr) }) {
		return list
	}
	return radix.SortBy(list, func(s *kernelSymbol) uint64 { return s.addr })
}

// table returns the functions of the kernel or a module, or nil if it has none.
// Addresses are from the start of its text, so that none is a run-time address.
// perf maps a module from its first page, but on s390 from its .text, which follows its GOT and PLT.
func (k *kallsyms) table(path, arch string) (*symtab.Table, error) {
	list := k.sorted(path)
	t := &symtab.Table{Target: symtab.DefaultTarget, Anchors: map[image.Anchor]uint64{image.LoadBase: 0}}
	t.Funcs = make([]symtab.Func, 0, len(list))
	name := ""
	for i, s := range list {
		// Among the names of one address perf shows the last.
		if s.nameEnd > 0 {
			name = k.names.String()[s.nameStart:s.nameEnd]
		}
		end := s.addr | (elflayout.PageSize - 1)
		if i+1 < len(list) && list[i+1].addr-s.addr <= maxFuncSize {
			end = list[i+1].addr
		}
		if end > s.addr && name != "" {
			t.Funcs, name = append(t.Funcs, symtab.Func{Vaddr: s.addr, Size: end - s.addr, Name: name}), ""
		}
	}
	if len(t.Funcs) == 0 {
		return nil, nil
	}
	base := t.Funcs[0].Vaddr &^ (elflayout.PageSize - 1)
	if strings.HasPrefix(arch, "s390") {
		base = t.Funcs[0].Vaddr
	}
	if path == kernelPath {
		t.Anchors = maps.Clone(k.anchors)
		if len(t.Anchors) == 0 {
			return nil, errors.New("it has neither _text nor _stext, which addresses are measured from; copy all of it")
		}
		base = ^uint64(0)
		for _, addr := range t.Anchors {
			base = min(base, addr)
		}
		for anchor := range t.Anchors {
			t.Anchors[anchor] -= base
		}
	}
	kept := t.Funcs[:0]
	for _, f := range t.Funcs {
		if f.Vaddr >= base && f.Vaddr-base < MaxKernelOffset {
			f.Vaddr -= base
			kept = append(kept, f)
		}
	}
	t.Funcs = kept
	return t, nil
}

// TrimKallsyms returns a kallsyms with only what a profile directory keeps of the images that are named from it.
func (r *Resolver) TrimKallsyms(file string, images []*profile.Image) ([]byte, error) {
	all, err := r.readKallsyms(file)
	if err != nil {
		return nil, err
	}
	return all.trim(images), nil
}

func (k *kallsyms) trim(images []*profile.Image) []byte {
	isWhole, isKept := make(map[string]bool), make(map[uint64]bool)
	for _, img := range images {
		if isWhole[img.Path] = isWhole[img.Path] || img.Trimmed == nil; img.Trimmed == nil {
			continue
		}
		for anchor, addr := range k.anchors {
			isKept[addr] = true
			for _, f := range img.Trimmed.Funcs {
				isKept[addr-img.Trimmed.Anchors[anchor]+f.Vaddr] = true
			}
		}
	}
	var text []byte
	for _, path := range slices.Sorted(maps.Keys(isWhole)) {
		var module string
		var open *kernelSymbol // the last function, until a line at a later address ends it
		if path != kernelPath {
			module = "\t" + path
		}
		for _, s := range k.sorted(path) {
			if s.nameEnd > 0 && (isWhole[path] || isKept[s.addr]) {
				text, open = fmt.Appendf(text, "%x t %s%s\n", s.addr, k.names.String()[s.nameStart:s.nameEnd], module), &s
			} else if open != nil && s.addr > open.addr {
				text, open = fmt.Appendf(text, "%x d end%s\n", s.addr, module), nil
			}
		}
	}
	return text
}
