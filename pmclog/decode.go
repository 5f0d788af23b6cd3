package pmclog

import (
	"path"
	"slices"

	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/process"
)

// maxCommLen is how much of a program's name FreeBSD keeps.
const maxCommLen = 19

// decode takes in a record other than a sample, and adds its events to pending.
func (r *Reader) decode(data []byte) error {
	record := &r.record
	pid, start, end := record.Int(pmcrecord.PID), record.Values[pmcrecord.Start], record.Values[pmcrecord.End]
	switch record.Type {
	case pmcrecord.Initialize:
		if !r.log.Stamped() {
			seconds, _ := r.log.Written(data)
			r.setStart(int64(seconds), 0)
		}
	case pmcrecord.Allocate, pmcrecord.AllocateDynamic:
		return r.counters.allocate(record)
	case pmcrecord.MapIn:
		r.add(r.placer.mapIn(pid, start, string(record.Text)))
	case pmcrecord.MapOut:
		r.add(unmap(pid, start, end))
	case pmcrecord.MappingChange:
		if record.Values[pmcrecord.ChangeKind] != pmcrecord.ChangeInsert {
			r.add(unmap(pid, start, end))
		} else if end > start {
			r.add(r.placer.mapRange(pid, start, end, string(record.Text)))
		}
	case pmcrecord.ProcExec:
		r.add(process.Event{Kind: process.Exec, PID: pid, TID: pid, Name: commOf(record.Text)})
		r.add(r.placer.exec(record)...)
	case pmcrecord.Attach:
		r.add(process.Event{Kind: process.Rename, PID: pid, TID: pid, Name: commOf(record.Text)})
		r.add(r.placer.attach(pid, string(record.Text))...)
	case pmcrecord.ProcCreate:
		r.add(process.Event{Kind: process.Rename, PID: pid, TID: pid, Name: record.Text})
	case pmcrecord.ThreadCreate: // also logged when a thread is renamed
		if len(record.Text) > 0 {
			r.add(process.Event{Kind: process.Rename, PID: pid, TID: record.Int(pmcrecord.TID), Name: record.Text})
		}
	case pmcrecord.ProcFork:
		parent, child := record.Int(pmcrecord.OldPID), record.Int(pmcrecord.NewPID)
		r.add(process.Event{Kind: process.Fork, PID: child, TID: child, ParentPID: parent, ParentTID: parent})
	case pmcrecord.ProcExit, pmcrecord.SysExit:
		r.add(process.Event{Kind: process.Exit, PID: pid, TID: process.AllThreads})
	case pmcrecord.DropNotify:
		r.recording.LostRecords++ // at least
	case pmcrecord.Unknown:
		r.recording.Skip("unknown type")
	}
	return nil
}

func (r *Reader) add(events ...process.Event) { r.pending = append(r.pending, events...) }

func commOf(file []byte) []byte {
	name := path.Base(string(file))
	return []byte(name[:min(len(name), maxCommLen)])
}

func unmap(pid int32, start, end uint64) process.Event {
	return process.Event{Kind: process.Unmap, Mode: modeOf(pid), PID: pid, Mapping: process.Mapping{Start: start, Len: end - min(start, end)}}
}

func modeOf(pid int32) process.Mode {
	if pid == kernelPID {
		return process.Kernel
	}
	return process.User
}

// upperHalf is where a 64-bit kernel's addresses start.
const upperHalf = 1 << 63

func (r *Reader) decodeSample(e *process.Event) error {
	record := &r.record
	a, err := r.counters.of(uint32(record.Values[pmcrecord.PMCID]))
	e.Kind, e.Mode, e.Counter, e.Period = process.Sample, process.Kernel, a.counter, a.period
	e.PID, e.TID, e.CPU = record.Int(pmcrecord.PID), record.Int(pmcrecord.PID), -1
	e.KernelChain, e.UserChain, e.Calls, e.ChainCut, e.Snapshot.WordSize = nil, nil, nil, false, 0
	if record.Type == pmcrecord.CallChain {
		r.decodeCallChain(e)
		return err
	}
	e.PC = record.Values[pmcrecord.PC]
	if record.Values[pmcrecord.UserMode] != 0 {
		e.Mode = process.User
	}
	return err
}

func (r *Reader) decodeCallChain(e *process.Event) {
	record := &r.record
	e.CPU = int32(record.CPU())
	if r.log.Stamped() {
		e.TID = record.Int(pmcrecord.TID)
	}
	if record.Values[pmcrecord.CPUFlags]&pmcrecord.ChainUserMode != 0 {
		e.Mode = process.User
	}
	frames, tagged := r.log.Frames(record)
	if len(frames) == 0 {
		e.Mode, e.PC = process.UnknownMode, 0
	} else {
		e.PC = r.log.Uint(frames, r.log.WordSize)
		r.decodeFrames(frames, e)
	}
	// The CPU may have changed its mode between the tagged instruction and the interrupt.
	switch {
	case tagged >= upperHalf:
		e.Mode, e.PC = process.Kernel, tagged
	case tagged != 0:
		e.Mode, e.PC, e.KernelChain = process.User, tagged, nil
	}
}

func (r *Reader) decodeFrames(frames []byte, e *process.Event) {
	if r.options.SkipChains {
		return
	}
	r.chain = r.log.AppendAddresses(r.chain[:0], frames)
	// A log does not record kern.hwpmc.callchaindepth. Its default has been 128 since
	// version 9, and hwpmc stops one short of it among user frames.
	const defaultDepth = 128
	e.ChainCut = r.log.Major >= 9 && (len(r.chain) == defaultDepth || len(r.chain) == defaultDepth-1)
	if e.Mode == process.User {
		e.UserChain = r.chain
		return
	}
	// User frames can follow the kernel's with no marker. They lie below it.
	lowest := min(r.placer.kernelStart, e.PC)
	if e.PC >= upperHalf {
		lowest = upperHalf
	}
	e.KernelChain = r.chain
	if user := slices.IndexFunc(r.chain, func(pc uint64) bool { return pc < lowest }); user > 0 {
		e.KernelChain, e.UserChain = r.chain[:user], r.chain[user:]
	}
}
