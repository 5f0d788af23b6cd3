package importer

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// What the writers of folded stacks add to a function's name.
var (
	// _[k] is the kernel. The others are the tiers of a JIT, between which a method moves.
	frameAnnotation = lazy.Regexp(`^(.+)_\[([kji01])\]$`)
	// DTrace's module`function. In .NET's List`1 the backquote is part of the name.
	frameModule = lazy.Regexp("^([\\w.+/-]+)`(\\D.*|0x.+)$")
	frameOffset = lazy.Regexp(`^(.+)\+0x[[:xdigit:]]+$`)
	// The sampled line. Other frames keep their line, which may tell two functions of one name apart.
	framePositions = []func() *regexp.Regexp{
		lazy.Regexp(`^(?P<name>.+) \((?P<file>.+\.py|<.+>):(?P<line>\d+)\)$`), // py-spy
		lazy.Regexp(`^(?P<file>.+\.py|<.+>):(?P<name>[^:]+):(?P<line>\d+)$`),  // Austin
		lazy.Regexp(`^(?P<name>.+) - (?P<file>.+\.rb):(?P<line>\d+)$`),        // rbspy
	}
)

// addFrame adds the location of a frame. What is not the function's name is taken
// off it, so that a function is one row, and the same one in another build.
func (b *builder) addFrame(name string) profile.LocationID {
	in := image.Identity{Path: unnamedImage}
	if m := matchIf(strings.HasSuffix(name, "]"), frameAnnotation, name); m != nil {
		name, in = m[1], image.Identity{Kind: image.JIT, Path: "[jit]"}
		if m[2] == "k" {
			in = image.KernelIdentity("")
		}
	}
	if m := matchIf(strings.Contains(name, "`"), frameModule, name); m != nil {
		in.Path, name = m[1], m[2]
	}
	if m := matchIf(strings.Contains(name, "+0x"), frameOffset, name); m != nil {
		name = m[1]
	}
	for _, position := range framePositions {
		if m := matchIf(strings.ContainsAny(name[max(0, len(name)-2):], "0123456789"), position, name); m != nil {
			file := m[position().SubexpIndex("file")]
			line, _ := strconv.ParseUint(m[position().SubexpIndex("line")], 10, 32) // too large a number gives the largest
			return b.addNamed(in, m[position().SubexpIndex("name")], profile.Origin{File: file}, []profile.Line{{File: file, Number: uint32(line)}})
		}
	}
	return b.addNamed(in, name, profile.Origin{}, nil)
}

// matchIf spares most of a large file's names the regular expression.
func matchIf(mayMatch bool, pattern func() *regexp.Regexp, name string) []string {
	if !mayMatch {
		return nil
	}
	return pattern().FindStringSubmatch(name)
}
