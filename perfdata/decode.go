package perfdata

import (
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
