package perfdata

import (
	"bytes"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

// decode takes in a record, and reports whether it stored an event in e. attr
// is the index of the record's event, or -1.
func (r *Reader) decode(record *perfrecord.Record, attr int, e *process.Event) bool {
	switch record.Type {
	case perfrecord.TypeSample:
		if attr < 0 {
			r.recording.Skip("sample of an event that the log does not describe")
			return false
		}
		return r.decodeSample(record, attr, e)
	case perfrecord.TypeMmap, perfrecord.TypeMmap2:
		if record.Misc&perfrecord.MiscMapsTimeout != 0 {
			r.recording.Warn("perf timed out while listing the mappings of a running process; record with a larger --proc-map-timeout")
		}
		return r.decodeMapping(record, e)
	case perfrecord.TypeKsymbol:
		return decodeKsymbol(record, e)
	case perfrecord.TypeComm:
		e.Kind = process.Rename
		if record.Misc&perfrecord.MiscCommExec != 0 {
			e.Kind = process.Exec
		}
		e.PID, e.TID, e.Name = record.Comm()
		r.noteThread(e)
		return true
	case perfrecord.TypeFork, perfrecord.TypeExit:
		r.decodeTask(record, e)
		r.noteThread(e)
		return true
	case perfrecord.TypeRead:
		if attr >= 0 {
			tid, readings, times := r.header.Attrs[attr].Read(record)
			r.schedule.add(r.header, attr, tid, readings, times)
		}
	case perfrecord.TypeCallchainDeferred:
		r.deferred.complete(record.DeferredChain())
	default:
		r.note(record)
	}
	return false
}

func (r *Reader) decodeTask(record *perfrecord.Record, e *process.Event) {
	task := record.Task()
	e.PID, e.TID, e.ParentPID, e.ParentTID = task.PID, task.TID, task.ParentPID, task.ParentTID
	switch {
	case record.Type == perfrecord.TypeExit:
		e.Kind = process.Exit
		r.deferred.abandon(task.TID)
	case record.Misc&perfrecord.MiscForkExec != 0:
		e.Kind = process.Attach
	default:
		e.Kind = process.Fork
	}
}

// note takes in a record that tells of the recording, not of a process.
func (r *Reader) note(record *perfrecord.Record) {
	switch kind := record.Type; {
	case kind == perfrecord.TypeLost:
		r.recording.LostRecords += record.Lost()
	case record.AreFilterDrops():
		r.recording.FilterDrops += record.Lost()
	case kind == perfrecord.TypeLostSamples:
		r.recording.LostSamples += record.Lost()
	case kind == perfrecord.TypeThrottle:
		r.recording.Throttles++
	case kind == perfrecord.TypeAuxtrace:
		r.recording.Skip("hardware trace, which perf inject --itrace turns into samples")
	case kind.UpdatesHeader():
		_ = r.header.Update(record) // the scanner has checked the limit
		r.described.current = r.described.current && kind == perfrecord.TypeBuildID
	case !kind.Known():
		r.recording.Skip("unknown type")
	}
}

// cpuMode converts perf's numbers, which process.Mode follows.
func cpuMode(misc uint16) process.Mode {
	if mode := process.Mode(misc & perfrecord.MiscCPUMode); mode <= process.GuestUser {
		return mode
	}
	return process.UnknownMode
}

const (
	deletedSuffix   = " (deleted)"
	kernelMapPrefix = "[kernel.kallsyms"
	trampolineName  = "__entry_SYSCALL_64_trampoline"
	hugePagePrefix  = "/anon_hugepage"
)

var anonymousPrefixes = []string{
	"//anon", "[heap]", "[stack", "/dev/zero", hugePagePrefix, "/SYSV", "[anon:", "[anon_shmem:", "/dev/ashmem",
}

// injectedFile matches those that perf inject --jit writes, one for each function.
var injectedFile = lazy.Regexp(`/jitted-\d+-\d+\.so$`)

func (r *Reader) decodeMapping(record *perfrecord.Record, e *process.Event) bool {
	m := record.Mapping()
	name := r.paths.String(r.paths.ID(m.Name))
	e.Kind, e.PID = process.Map, m.PID
	e.Mapping = process.Mapping{Start: m.Start, Len: m.Len}
	switch cpuMode(record.Misc) {
	case process.GuestKernel, process.GuestUser:
		return false
	case process.Kernel:
		e.Mode = process.Kernel
		if !r.describeKernelMapping(&e.Mapping, name, m.FileOff) {
			return false
		}
	default:
		e.Mode = process.User
		r.describeUserMapping(&e.Mapping, name, &m)
	}
	if len(bytes.Trim(m.BuildID, "\x00")) > 0 {
		e.Mapping.Image.BuildID = hex.EncodeToString(m.BuildID)
	}
	return e.Mapping.Len > 0
}

func (r *Reader) describeUserMapping(out *process.Mapping, name string, m *perfrecord.Mapping) {
	path, deleted := strings.CutSuffix(name, deletedSuffix)
	anonymous := m.HugePages ||
		slices.ContainsFunc(anonymousPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	out.HugePages = m.HugePages || strings.HasPrefix(name, hugePagePrefix)
	// A runtime that may not write to its code maps a memfd twice. But a whole
	// program can be loaded from one too, and then has a build ID.
	isCodeMemfd := strings.HasPrefix(name, "/memfd:") && len(bytes.Trim(m.BuildID, "\x00")) == 0 && len(r.recording.BuildIDs[path]) == 0
	switch {
	case (anonymous || isCodeMemfd) && m.Executable:
		out.Image = image.Identity{Kind: image.JIT, Path: "[jit-" + strconv.Itoa(int(m.PID)) + "]", PID: m.PID}
		out.Anchor, out.Offset = image.AddressZero, m.Start
	case name == "[vdso]":
		out.Image = image.Identity{Kind: image.VDSO, Path: name}
		if m.Start <= math.MaxUint32 { // 32-bit tasks have another one under the same name
			out.Image.File = "[vdso32]"
		}
	case anonymous || name == "" || name[0] == '[':
		out.Image = image.Identity{Kind: image.Memory, Path: path}
		if path == "" {
			out.Image.Path = "//anon"
		}
	default:
		out.Image = image.Identity{Path: path, Major: m.Major, Minor: m.Minor, Inode: m.Inode, Generation: m.Generation, Deleted: deleted}
		out.Offset = m.FileOff
		if m.Generation == 1 && injectedFile().MatchString(path) {
			out.Image.Generation = 0 // perf inject makes it up
		}
	}
}

// describeKernelMapping takes the record's pgoff, which for the kernel is the
// run-time address of the symbol that ends the mapping's name.
func (r *Reader) describeKernelMapping(out *process.Mapping, name string, pgoff uint64) bool {
	switch {
	case strings.HasPrefix(name, kernelMapPrefix):
		_, r.recording.KernelRef, _ = strings.Cut(name, "]")
		r.recording.KernelRefAddr = pgoff
		if out.Start == 0 && out.Len == 0 { // addresses were hidden from perf
			out.Len = math.MaxUint64
		}
		r.anchorInKernel(out, out.Start)
	case name == trampolineName: // an alias of the kernel's text at pgoff
		r.anchorInKernel(out, pgoff)
	case strings.HasPrefix(name, "/") || strings.HasPrefix(name, "["):
		out.Image, out.Anchor = image.ModuleIdentity(name), image.LoadBase
	default:
		return false
	}
	return true
}

func (r *Reader) anchorInKernel(out *process.Mapping, textAddr uint64) {
	out.Image, out.Offset = image.KernelIdentity(""), textAddr-r.recording.KernelRefAddr
	switch ref := r.recording.KernelRef; {
	case r.recording.KernelRefAddr != 0 && ref == "_text":
		out.Anchor = image.KernelText
	case r.recording.KernelRefAddr != 0 && ref == "_stext":
		out.Anchor = image.KernelStext
	default:
		out.Anchor = image.Unanchored
	}
}

func decodeKsymbol(record *perfrecord.Record, e *process.Event) bool {
	symbol := record.Ksymbol()
	e.Kind, e.Mode, e.PID = process.Map, process.Kernel, -1
	e.Mapping = process.Mapping{
		Start: symbol.Addr, Len: uint64(symbol.Len), Anchor: image.AddressZero,
		Image: image.Identity{Kind: image.BPF, Path: string(symbol.Name), Size: symbol.Len},
	}
	if symbol.Removed {
		e.Kind = process.Unmap
	}
	return symbol.Len > 0
}
