package symbol

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A workshop is a folder in which a test builds files, and has them named.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop { return workshop{t, t.TempDir()} }

func (w workshop) path(name string) string { return filepath.Join(w.dir, name) }

func (w workshop) write(name, text string) { testenv.WriteFile(w, w.dir, name, []byte(text)) }

// sh runs a script that needs some tools, with the test programs in $SRC.
func (w workshop) sh(script string, tools ...string) string {
	w.Helper()
	testenv.Need(w, tools...)
	return testenv.Run(w, w.dir, "env", "SRC="+testenv.Testdata("programs"), "bash", "-ec", script)
}

// A naming is what a resolver made of an image, and of some addresses in it.
type naming struct {
	*Named
	table     *symtab.Table
	locations []*profile.Location
}

// name names the binary that was recorded at a path in the folder. Unless some
// are given, the addresses are from all over its code.
func (w workshop) name(file string, options locate.Options, vaddrs ...uint64) naming {
	w.Helper()
	return w.resolve(locate.Request{Identity: image.Identity{Path: w.path(file)}, Origin: locate.Origin{System: "linux"}}, options, vaddrs...)
}

func (w workshop) resolve(request locate.Request, options locate.Options, vaddrs ...uint64) naming {
	w.Helper()
	request.Host, _ = os.Hostname()
	r, err := NewResolver(w.Context(), options)
	testenv.Check(w, err)
	defer r.Close()
	named, err := r.Name(w.Context(), request, false)
	testenv.Check(w, err)
	n := naming{Named: named}
	n.table, err = named.Image.Table()
	testenv.Check(w, err)

	if vaddrs == nil {
		vaddrs = spreadOver(n.table.Funcs)
	}
	for _, vaddr := range vaddrs {
		n.locations = append(n.locations, &profile.Location{Anchor: image.AddressZero, Offset: vaddr})
	}
	r.AddLines(named, n.locations)
	return n
}

func spreadOver(funcs []symtab.Func) (vaddrs []uint64) {
	const aboutAddresses = 2000
	var codeSize uint64
	for _, f := range funcs {
		codeSize += f.Size
	}
	for _, f := range funcs {
		for vaddr := f.Vaddr; vaddr < f.Vaddr+f.Size; vaddr += 1 + codeSize/aboutAddresses {
			vaddrs = append(vaddrs, vaddr)
		}
	}
	return vaddrs
}

func (n naming) funcAt(vaddr uint64) symtab.Func {
	if i, ok := n.table.Find(vaddr); ok {
		return n.table.Funcs[i]
	}
	return symtab.Func{}
}

// positions describes each address that has lines, by its function and its offset in that.
func (n naming) positions() map[string]string {
	all := make(map[string]string)
	for _, l := range n.locations {
		if f := n.funcAt(l.Offset); l.Lines != nil {
			all[fmt.Sprintf("%s+%#x", f.Name, l.Offset-f.Vaddr)] = fmt.Sprint(l.Lines, n.Image.Origins[f.Vaddr])
		}
	}
	return all
}

func describe(name string, origin profile.Origin) string {
	return fmt.Sprintf("%s %s:%d", name, strings.TrimSuffix(filepath.Base(origin.File), "."), origin.StartLine)
}

// inlined lists the inlined functions as "NAME FILE:LINE", in order.
func (n naming) inlined() []string {
	var all []string
	for _, l := range n.locations {
		for _, line := range l.Lines {
			if line.Inlined != "" {
				all = append(all, describe(line.Inlined, line.Origin))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// called lists the functions of a name likewise.
func (n naming) called(name string) []string {
	var all []string
	for _, f := range n.table.Funcs {
		if f.Name == name {
			all = append(all, describe(name, n.Image.Origins[f.Vaddr]))
		}
	}
	slices.Sort(all)
	return all
}

func warns[E error](n naming) bool {
	_, ok := errors.AsType[E](errors.Join(n.Note.Warnings...))
	return ok
}
