// Package image describes executable images: what a log says of one
// ([Identity]), where its code lies in its ELF file ([File]), and a bounded
// cache of what is loaded from such files ([Cache]).
package image

import (
	"path"
	"strings"
)

// Kind says what sort of code an image holds, and so where its names are.
// The values are stored in profiles.
type Kind uint8

// The kinds of image.
const (
	Binary Kind = iota // an executable or shared library
	Kernel             // named "[kernel]"
	Module             // a kernel module, named "[name]"
	VDSO               // named "[vdso]"
	JIT                // executable anonymous memory, named "[jit-PID]"
	BPF                // kernel code that the log itself names
	Memory             // any other mapping without a file, such as "[vsyscall]"
)

// Identity is all that a log says about an image. Identities are comparable.
type Identity struct {
	Kind Kind
	// Path names the image in profiles: for a Binary, the recorded path less a
	// trailing " (deleted)".
	Path string
	// File is the recorded path of a Kernel's or Module's file, if there is one.
	// It is "[vdso32]" for the VDSO of a 32-bit task.
	File string
	// BuildID is the lower-case hex ID in the mapping record, if there is one.
	BuildID string
	// Major, Minor, Inode and Generation identify the mapped file on the
	// recording host. Inode and Generation are 0 if they were not recorded.
	Major, Minor      uint32
	Inode, Generation uint64
	// Deleted reports that the file was unlinked or replaced while mapped.
	Deleted bool
	// PID is the process that owns JIT code.
	PID int32
	// Size is the length of a BPF program.
	Size uint32
}

// KernelIdentity returns the identity of a kernel whose file, if known, is file.
func KernelIdentity(file string) Identity {
	return Identity{Kind: Kernel, Path: "[kernel]", File: file}
}

// ModuleIdentity returns the identity of the module that a log calls recorded:
// a path such as /lib/modules/snd-pcm.ko.xz, or a name in brackets.
func ModuleIdentity(recorded string) Identity {
	identity := Identity{Kind: Module}
	name, bracketed := strings.CutPrefix(recorded, "[")
	if bracketed {
		name = strings.TrimSuffix(name, "]")
	} else {
		identity.File, name = recorded, path.Base(recorded)
		if dot := strings.LastIndex(name, ".ko"); dot > 0 {
			name = name[:dot]
		}
	}
	identity.Path = "[" + strings.ReplaceAll(name, "-", "_") + "]"
	return identity
}

// An Anchor is the point of an image that an offset is measured from. Offsets
// need no file to compute and give away no run-time address; a file found later
// turns them into link-time addresses. The values are stored in profiles.
type Anchor uint8

// The anchors.
const (
	FileStart   Anchor = iota // the offset is a file offset
	AddressZero               // the offset is a link-time address, or the address of JIT code
	LoadBase                  // the first loaded page; for a relocatable module, its first section
	TextPage                  // the first page of the first executable segment
	KernelText                // the kernel's symbol _text
	KernelStext               // the kernel's symbol _stext
	Unanchored                // the position within the image is not known
)

// An ID names one image of a [Set]. IDs count up from 0 in order of first use.
type ID uint32

// A Set gives each distinct Identity an ID. The zero value is empty and ready
// to use. It is not safe for concurrent use.
type Set struct {
	ids        map[Identity]ID
	identities []Identity
}

// ID returns the ID of identity, adding it if it is new.
func (s *Set) ID(identity Identity) ID {
	id, ok := s.ids[identity]
	if !ok {
		if s.ids == nil {
			s.ids = make(map[Identity]ID)
		}
		id = ID(len(s.identities))
		s.ids[identity] = id
		s.identities = append(s.identities, identity)
	}
	return id
}

// Identity returns the identity that id names.
func (s *Set) Identity(id ID) Identity { return s.identities[id] }

// Len returns the number of distinct images.
func (s *Set) Len() int { return len(s.identities) }
