package annotate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// KeepOptions say what a profile is to keep, and where that is found.
type KeepOptions struct {
	Kinds    []profile.ExcerptKind
	Sources  Sources
	OpenCode func(*profile.Image) (Code, error)
	// WithCallees adds the code, and not the source, of what the functions call directly.
	// Most functions that a later night samples for the first time are among those.
	WithCallees bool
}

// Kept is a profile that can be annotated with nothing else.
type Kept struct {
	Profile *profile.Profile
	// Files are the source files that were read.
	Files    []string
	Warnings []error
}

// Keep adds to p what the listings of the functions in its stacks would read.
func Keep(ctx context.Context, p *profile.Profile, o KeepOptions) (*Kept, error) {
	k := keeper{KeepOptions: o, profile: p, files: newSourceFiles(o.Sources)}
	excerpts, locations := slices.Clone(p.Excerpts), p.LocationsByImage()
	for _, img := range p.Images {
		for kind, records := range k.imageRecords(img, locations[img]) {
			group, err := img.ExcerptGroup(kind)
			if err != nil {
				return nil, err
			}
			further, err := p.Extend(group, records)
			if err := cmp.Or(err, context.Cause(ctx)); err != nil {
				return nil, err
			}
			excerpts = append(excerpts, further...)
		}
	}
	kept := &Kept{p.WithExcerpts(excerpts, k.spare), k.files.read, k.warnings}
	for _, warning := range k.files.warnings() {
		changed, isChanged := errors.AsType[*ChangedSourceWarning](warning)
		switch {
		case isChanged && changed.Certain:
			kept.Warnings = append(kept.Warnings, fmt.Errorf("%w, so it is not kept", warning))
		case isChanged || k.lacksOwnSource:
			kept.Warnings = append(kept.Warnings, warning)
		}
	}
	if len(k.files.recorded) == 0 && slices.Contains(o.Kinds, profile.Source) {
		kept.Warnings = append(kept.Warnings, errors.New("no source is kept, since the profile has no source lines"))
	}
	return kept, nil
}

type keeper struct {
	KeepOptions
	profile  *profile.Profile
	files    *sourceFiles
	spare    []profile.Excerpt
	warnings []error
	// lacksOwnSource reports a missing file of a program. Those of the system are rarely at hand.
	lacksOwnSource bool
}

func (k *keeper) imageRecords(img *profile.Image, locations []profile.Location) map[profile.ExcerptKind]profile.Records {
	records, wanted := make(map[profile.ExcerptKind]profile.Records), make(wantedLines)
	var symbols []*profile.Function
	for _, l := range locations {
		wanted.add(l.Func, l.Lines, true)
		if l.Func.Size > 0 {
			symbols = append(symbols, l.Func)
		}
	}
	hasBinary := img.Status.Found() && !img.NamesOnly && img.Kind != image.JIT && img.Kind != image.BPF
	if slices.Contains(k.Kinds, profile.Code) && hasBinary && len(symbols) > 0 {
		slices.SortFunc(symbols, byAddress)
		var err error
		records[profile.Code], err = k.code(img, slices.Compact(symbols), wanted)
		if err != nil && img.Kind == image.Binary && !k.wasKept(img) { // a kernel mostly has its names from kallsyms alone
			k.warnings = append(k.warnings, &NoCodeWarning{err})
		}
	}
	if slices.Contains(k.Kinds, profile.Source) {
		records[profile.Source] = k.source(img, wanted)
	}
	return records
}

func byAddress(a, b *profile.Function) int { return cmp.Compare(a.Vaddr, b.Vaddr) }

func (k *keeper) wasKept(img *profile.Image) bool {
	records, _ := keptRecords(k.profile, img, profile.Code) // Extend reports the error
	return len(records) > 0
}

// code also wants the source of each instruction.
func (k *keeper) code(img *profile.Image, symbols []*profile.Function, wanted wantedLines) (profile.Records, error) {
	binary, err := k.OpenCode(img)
	if err != nil {
		return nil, err
	}
	copies, unread := copyCode(binary, symbols)
	var targets []uint64
	for _, c := range copies {
		for _, run := range c.runs {
			wanted.add(c.symbol, run.lines, false)
		}
		targets = append(targets, c.targets...)
	}
	if k.WithCallees {
		err = k.addCallees(binary, symbols, targets)
	}
	return recordsOf(copies), cmp.Or(unread, err)
}

// addCallees adds a spare excerpt of the functions at the targets, other than the symbols.
func (k *keeper) addCallees(binary Code, symbols []*profile.Function, targets []uint64) error {
	img := symbols[0].Image
	table, tableErr := img.Table()
	group, err := img.ExcerptGroup(profile.Code)
	if err := cmp.Or(tableErr, err); err != nil || k.wasKept(img) {
		return err
	}
	callees := make(map[uint64]*profile.Function)
	for _, target := range targets {
		if i, ok := table.Find(target); ok {
			f := table.Funcs[i]
			callees[f.Vaddr] = &profile.Function{Image: img, Vaddr: f.Vaddr, Size: f.Size}
		}
	}
	for _, symbol := range symbols {
		delete(callees, symbol.Vaddr)
	}
	if copies, _ := copyCode(binary, slices.SortedFunc(maps.Values(callees), byAddress)); len(copies) > 0 { // no listing needs those that fail
		spare := profile.NewExcerpt(group, recordsOf(copies))
		spare.IsSpare = true
		k.spare = append(k.spare, spare)
	}
	return nil
}

func recordsOf(copies []*keptCode) profile.Records {
	records := make(profile.Records)
	for _, c := range copies {
		c.addTo(records)
	}
	return records
}

// A sourceSpan is the part of a file that one function has, inlined or not.
type sourceSpan struct {
	file, symbol string
	origin       profile.Origin
}

// wantedLines has for each span the lines that have code, and whether a sample or a call is on each.
type wantedLines map[sourceSpan]map[int]bool

func (wanted wantedLines) add(symbol *profile.Function, lines []profile.Line, isSampled bool) {
	for _, l := range lines {
		span := sourceSpan{l.File, l.Inlined, l.Origin}
		if l.Inlined == "" {
			span.symbol, span.origin = symbol.Name, symbol.Origin
		}
		if l.File == "" || l.Number == 0 {
			continue
		}
		if wanted[span] == nil {
			wanted[span] = make(map[int]bool)
		}
		wanted[span][int(l.Number)] = wanted[span][int(l.Number)] || isSampled
	}
}

func (k *keeper) source(img *profile.Image, wanted wantedLines) profile.Records {
	numbers := make(map[string][]int)
	for _, span := range slices.SortedFunc(maps.Keys(wanted), func(a, b sourceSpan) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.origin.StartLine, b.origin.StartLine), cmp.Compare(a.symbol, b.symbol))
	}) {
		text, lines := k.files.lines(span.file), wanted[span]
		if text.count == 0 {
			k.lacksOwnSource = k.lacksOwnSource || isOwnSource(img, span.file)
			continue
		}
		coded := slices.Sorted(maps.Keys(lines))
		for _, number := range coded {
			k.files.withText(Position{File: span.file, Number: uint32(number)}, lines[number])
		}
		numbers[span.file] = append(numbers[span.file], coded...)
		start := int(span.origin.StartLine)
		if span.origin.File != span.file {
			start = 0
		}
		compiler := funcname.Native
		if img.IsGo {
			compiler = funcname.Go
		}
		k.files.checkStart(span.file, start, funcname.Parse(funcname.Demangle(span.symbol), compiler).Identifier())
		if span.origin.File == span.file || span.origin.StartLine == 0 { // elsewhere, other functions may lie between its lines
			for number, last := text.whole(start, coded); number <= last; number++ {
				numbers[span.file] = append(numbers[span.file], number)
			}
		}
	}
	records := make(profile.Records)
	for file, numbers := range numbers {
		if k.files.mismatches[file] != "" {
			continue
		}
		for _, number := range numbers {
			records[file+":"+strconv.Itoa(number)] = k.files.lines(file).line(number)
		}
	}
	return records
}

var (
	// toolchainSource matches the system's headers, Rust's own sources, and code that a compiler makes up.
	toolchainSource = lazy.Regexp(`^/(usr|rustc|rust/deps)/|(^|/)(<.*>|_cgo_[^/]*)$`)
	// goLibrary matches Go's standard library, in its GOROOT or as -trimpath names it.
	goLibrary = lazy.Regexp(`^(/.*\bgo(lang|1)?\b.*/src/)?(archive|bufio|bytes|cmp|compress|container|context|crypto|` +
		`database|debug|embed|encoding|errors|expvar|flag|fmt|go|hash|html|image|index|internal|io|iter|log|maps|math|mime|net|os|path|` +
		`plugin|reflect|regexp|runtime|slices|sort|strconv|strings|sync|syscall|testing|text|time|unicode|unique|vendor|weak)/`)
)

// isOwnSource reports a file that the user can be expected to have.
func isOwnSource(img *profile.Image, file string) bool {
	isSystem := img.Kind != image.Binary || strings.HasPrefix(img.Path, "/usr/lib") || strings.HasPrefix(img.Path, "/lib")
	return !isSystem && !toolchainSource().MatchString(file) && (!img.IsGo || !goLibrary().MatchString(file))
}

// keptSource returns the text that a profile has of some builds, by file and line.
func keptSource(p *profile.Profile, builds []*profile.Image) (map[string]map[int]string, error) {
	files := make(map[string]map[int]string)
	for _, img := range builds {
		records, err := keptRecords(p, img, profile.Source)
		if err != nil {
			return nil, err
		}
		own := make(map[string]map[int]string)
		for key, text := range records {
			colon := strings.LastIndexByte(key, ':')
			number, err := strconv.Atoi(key[colon+1:])
			if err != nil || colon < 0 || number < 1 || number > maxSourceBytes {
				return nil, fmt.Errorf("kept source: %q is no line of a file", key)
			}
			if own[key[:colon]] == nil {
				own[key[:colon]] = make(map[int]string)
			}
			own[key[:colon]][number] = text
		}
		maps.Copy(files, own)
	}
	return files, nil
}

func keptRecords(p *profile.Profile, img *profile.Image, kind profile.ExcerptKind) (profile.Records, error) {
	if img == nil || len(p.Excerpts) == 0 {
		return nil, nil
	}
	group, err := img.ExcerptGroup(kind)
	if err != nil {
		return nil, err
	}
	return p.RecordsOf(group)
}
