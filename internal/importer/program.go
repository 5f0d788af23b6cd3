package importer

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// A program is what an ELF file shows of the gmon.out files that it can write.
// Those have no build ID, so only their addresses can tell a wrong program.
type program struct {
	*image.File
	code  []*elf.Section
	funcs []span // those that have a size, in order
	// lacksMcount reports symbols, of which none is a function that counts calls.
	lacksMcount bool
	// etext is where the histogram ends, if the C library's start-up code sets that.
	etext uint64
}

type span struct{ start, end uint64 }

func openProgram(path string) (*program, error) {
	f, err := image.Open(path)
	if _, isOtherFormat := errors.AsType[*elf.FormatError](err); isOtherFormat {
		return nil, fmt.Errorf("the program %s is not an ELF file, and only those are read; for a PE or Mach-O program, use its own gprof", path)
	} else if err != nil {
		return nil, fmt.Errorf("its program: %w", err)
	}
	symbols, err := elflayout.ReadSymbols(f, elf.SHT_SYMTAB)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("its program %s: %w", path, err), f.Close())
	}
	p := &program{File: f, code: slices.DeleteFunc(slices.Clone(f.ELF.Sections), func(s *elf.Section) bool { return s.Flags&elf.SHF_EXECINSTR == 0 })}
	p.readSymbols(&symbols)
	return p, nil
}

// ProgramAmong returns the one file that can have written a gmon.out. It is "" if none
// or several can, or if path is no such profile. Reading that says why.
func ProgramAmong(path string, files []string) string {
	content, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer content.Close()
	plain, err := decompress.Plain(content, limit.Set{})
	if err != nil {
		return ""
	}
	data, _ := readWhole(plain)
	profile, err := gmon.Decode(data)
	if err != nil {
		return ""
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		p, err := openProgram(file)
		if err != nil {
			return true
		}
		defer p.Close()
		_, err = p.fit(profile)
		return err != nil || p.etext == 0 && len(profile.Arcs) == 0 // which any code would fit
	})
	if len(files) != 1 {
		return ""
	}
	return files[0]
}

func (p *program) readSymbols(symbols *elflayout.Symbols) {
	var etext uint64
	var startsProfiling bool
	p.lacksMcount = symbols.Len() > 0
	for i := range symbols.Len() {
		s := symbols.At(i)
		switch name := symbols.Name(s); {
		case strings.Contains(name, "mcount"), strings.Contains(name, "fentry"), strings.HasPrefix(name, "__cyg_profile"):
			p.lacksMcount = false
		case s.Section == uint16(elf.SHN_UNDEF):
		case name == "etext":
			etext = s.Value
		case name == "__gmon_start__", name == "eprol": // in gcrt1.o of glibc, and of the BSDs
			startsProfiling = true
		}
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			start := p.withoutThumbBit(s.Value)
			p.funcs = append(p.funcs, span{start, start + s.Size})
		}
	}
	slices.SortFunc(p.funcs, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	if startsProfiling {
		p.etext = etext
	}
}

// codeAt returns a section that has any of so many bytes, or nil.
func (p *program) codeAt(vaddr, size uint64) *elf.Section {
	for _, s := range p.code {
		if vaddr < s.Addr+s.Size && s.Addr < vaddr+size {
			return s
		}
	}
	return nil
}

// fit returns what the file's addresses have over the program's, or why the program did not write it.
func (p *program) fit(file *gmon.Profile) (bias uint64, err error) {
	const slack, page = 16, 4096
	// No C library has bins as narrow as those of converted logs.
	isFromLibc := file.BinWidth > gmon.BinSize
	if excess := (file.High - p.etext) &^ (page - 1); p.etext != 0 && p.ELF.Type == elf.ET_DYN && excess <= file.Low && isFromLibc {
		bias = excess // an older C library writes run-time addresses
	}
	switch {
	case file.Target != gmon.Target{WordSize: p.wordSize(), Order: p.ELF.ByteOrder} && len(file.Bins)+len(file.Arcs) > 0:
		return 0, errors.New("it has another word size or byte order")
	case isFromLibc && p.etext != 0 && file.High-bias-p.etext >= slack:
		return 0, fmt.Errorf("its code ends at %#x, and the histogram at %#x", p.etext, file.High)
	case isFromLibc && p.lacksMcount && len(file.Arcs) > 0:
		return 0, errors.New("it was not built with -pg, and so counts no calls")
	}
	calls := make(map[span]uint64) // where each function calls mcount
	for _, arc := range file.Arcs {
		switch to := arc.To - bias; {
		case arc.Count == 0:
		case isFromLibc && (arc.To < file.Low || arc.To >= file.High) && p.codeAt(to, 1) == nil && p.codeAt(arc.From-bias, slack) != nil:
			// The callee is in a shared library that was built with -pg too.
		case p.codeAt(to, 1) == nil, isFromLibc && !p.mayCallMcount(to, calls):
			return 0, fmt.Errorf("no function of it counts its calls at %#x", arc.To)
		}
	}
	var inside, outside uint64
	for _, bin := range file.Bins {
		if p.codeAt(bin.Vaddr-bias, file.BinWidth) != nil {
			inside += bin.Count
		} else {
			outside += bin.Count
		}
	}
	if outside > inside { // a microcontroller also runs code in its ROM
		return 0, fmt.Errorf("it has no code where %d of the %d samples are", outside, inside+outside)
	}
	return bias, nil
}

// mayCallMcount reports whether mcount may return to an address in the code. Each
// function calls it once, and on x86 the bytes show a call.
func (p *program) mayCallMcount(vaddr uint64, seen map[span]uint64) bool {
	if f, ok := p.funcAt(vaddr); ok {
		if seen[f] = cmp.Or(seen[f], vaddr); seen[f] != vaddr {
			return false
		}
		if vaddr == f.start { // as a hook of -finstrument-functions gives it
			return true
		}
	}
	before := make([]byte, 6)
	return !p.isX86() || !p.read(before, vaddr-uint64(len(before))) ||
		before[1] == directCall || before[0] == indirectCall || before[4] == indirectCall // through memory or a register
}

// read reports false for a debug file, which has no code.
func (p *program) read(code []byte, vaddr uint64) bool {
	s := p.codeAt(vaddr, uint64(len(code)))
	if s == nil || s.Type != elf.SHT_PROGBITS {
		return false
	}
	_, err := p.ReadAt(code, int64(s.Offset+vaddr-s.Addr))
	return err == nil
}

func (p *program) funcAt(vaddr uint64) (span, bool) {
	i := sort.Search(len(p.funcs), func(i int) bool { return p.funcs[i].start > vaddr }) - 1
	if i < 0 || vaddr >= p.funcs[i].end {
		return span{}, false
	}
	return p.funcs[i], true
}

func (p *program) wordSize() int { return 4 * int(p.ELF.Class) }
