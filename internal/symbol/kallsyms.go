package symbol

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/elflayout"
	"github.com/mkgmon/mkgmon/internal/hextext"
	"github.com/mkgmon/mkgmon/internal/symtab"
)

const (
	maxKallsymsSize = 512 << 20
	kernelPath      = "[kernel]"
	// maxFuncSize ends a function that nothing follows for a long way.
	maxFuncSize = 1 << 20
)

// kallsyms has the lines of a copy of /proc/kallsyms, by the image's Path.
// Those that are not code have no name: they only end the function before.
type kallsyms map[string]candidates

// readKallsyms reads lines of "ADDRESS TYPE name [module]".
func readKallsyms(r io.Reader) (kallsyms, error) {
	text, err := hextext.Read(r, 8<<20, maxKallsymsSize)
	if err != nil {
		return nil, err
	}
	all, number := make(kallsyms), 0
	owner, list := kernelPath, make(candidates, 0, strings.Count(text, "\n")+1)
	var anyAddress uint64
	for raw := range strings.Lines(text) {
		line := strings.TrimSpace(raw)
		if number++; line == "" || line[0] == '#' {
			continue
		}
		addr, rest, ok := hextext.Number(line)
		kind, rest := hextext.Field(rest)
		name, module := hextext.Field(rest)
		if !ok || len(kind) != 1 || name == "" {
			if !strings.HasSuffix(raw, "\n") && number > 1 {
				break // the copy was cut short
			}
			// Skipping a line would give its code to the function before.
			return nil, fmt.Errorf("line %d is not \"ADDRESS TYPE name\"; copy /proc/kallsyms as it is", number)
		}
		if module == "" {
			module = kernelPath
		}
		if module != owner {
			all[owner] = list
			owner, list = module, all[module]
		}
		if kind != "t" && kind != "T" && kind != "w" && kind != "W" && name != "_text" && name != "_stext" || name[0] == '$' {
			name = ""
		}
		list, anyAddress = append(list, candidate{vaddr: addr, name: name}), anyAddress|addr
	}
	if all[owner] = list; anyAddress == 0 {
		return nil, errors.New("it shows no addresses; copy it as root, or lower kernel.kptr_restrict")
	}
	return all, nil
}

// table returns the functions of the kernel or a module, or nil if it has none.
// Addresses are from the start of its text, so that none is a run-time address.
func (k kallsyms) table(path string) (*symtab.Table, error) {
	list := k[path]
	t := &symtab.Table{Target: symtab.DefaultTarget, Anchors: map[image.Anchor]uint64{image.LoadBase: 0}}
	order := list.byAddress()
	t.Funcs = make([]symtab.Func, 0, len(order))
	for i, name := 0, ""; i < len(order); i++ {
		// Among the names of one address perf shows the last.
		if c := list[order[i].Index]; c.name != "" {
			name = c.name
		}
		start, end := order[i].Key, order[i].Key|(elflayout.PageSize-1)
		if i+1 < len(order) && order[i+1].Key-start <= maxFuncSize {
			end = order[i+1].Key
		}
		if end > start && name != "" {
			t.Funcs = append(t.Funcs, symtab.Func{Vaddr: start, Size: end - start, Name: name})
		}
		if end > start {
			name = ""
		}
	}
	if len(t.Funcs) == 0 {
		return nil, nil
	}
	base := t.Funcs[0].Vaddr &^ (elflayout.PageSize - 1)
	if path == kernelPath {
		clear(t.Anchors)
		if list.addKernelAnchors(t.Anchors); len(t.Anchors) == 0 {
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
	t.Funcs = slices.DeleteFunc(t.Funcs, func(f symtab.Func) bool { return f.Vaddr < base || f.Vaddr-base >= MaxKernelOffset })
	for i := range t.Funcs {
		t.Funcs[i].Vaddr -= base
	}
	return t, nil
}
