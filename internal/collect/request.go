package collect

import (
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/process"
)

const (
	landmarksPerProcess = 3
	ownersPerImage      = 8
)

// fileHints are what the log says about its processes that helps to tell
// where their files are.
type fileHints struct {
	kernelID  string
	program   image.Identity              // the first binary that has an inode
	landmarks map[int32][]locate.Landmark // of the processes that have not ended
	owners    map[image.ID][]int32        // the last processes that mapped an image
	jitDumps  map[int32]string
}

func newFileHints() fileHints {
	return fileHints{landmarks: make(map[int32][]locate.Landmark), owners: make(map[image.ID][]int32), jitDumps: make(map[int32]string)}
}

// observe takes an event that table has applied.
func (v *fileHints) observe(e *process.Event, table *process.Table) {
	switch m := &e.Mapping; {
	case e.Kind == process.Fork && e.PID != e.ParentPID:
		v.landmarks[e.PID] = slices.Clip(v.landmarks[e.ParentPID])
	case e.Kind == process.Exec, e.Kind == process.Exit && (e.TID == e.PID || e.TID == process.AllThreads):
		delete(v.landmarks, e.PID)
	case e.Kind != process.Map:
	case m.Image.Kind == image.Kernel && m.Image.BuildID != "":
		v.kernelID = m.Image.BuildID
	case m.Image.Kind == image.Binary && locate.IsJITDump(m.Image.Path):
		v.jitDumps[e.PID] = m.Image.Path
	case m.Image.Kind == image.Binary:
		if v.program.Inode == 0 {
			v.program = m.Image
		}
		marks := v.landmarks[e.PID]
		if len(marks) < landmarksPerProcess && (len(marks) == 0 || marks[len(marks)-1].Path != m.Image.Path) {
			v.landmarks[e.PID] = append(marks, locate.Landmark{Path: m.Image.Path, Addr: m.Start})
		}
		id := table.Images().ID(m.Image)
		owners := slices.DeleteFunc(v.owners[id], func(pid int32) bool { return pid == e.PID || v.landmarks[pid] == nil })
		v.owners[id] = append(owners[:min(len(owners), ownersPerImage-1)], e.PID)
	}
}

// request returns all that the log has said so far about an image. Several goroutines
// may call it at once, while the pass waits for them or has ended.
func (p *pass) request(id image.ID) locate.Request {
	p.requesting.Lock()
	defer p.requesting.Unlock()
	identity, recording := p.table.Images().Identity(id), p.reader.Recording()
	request := locate.Request{
		Identity: identity, TableIDs: recording.BuildIDs[identity.Path],
		Origin: locate.Origin{
			System: recording.System, Arch: recording.Arch, Host: recording.Host, Release: recording.Release,
			KernelID: p.fileHints.kernelID, KernelRef: recording.KernelRef, KernelRefAddr: recording.KernelRefAddr,
			Program: p.fileHints.program,
		},
	}
	if p.path != "-" {
		request.Log = p.path
	} else {
		request.Log = p.Name // that of a FIFO, if any
	}
	if ids := recording.BuildIDs[image.KernelIdentity("").Path]; request.KernelID == "" && len(ids) == 1 {
		request.KernelID = ids[0]
	}
	owners := p.fileHints.owners[id]
	switch {
	case identity.Kind == image.JIT:
		owners, request.JITDump = []int32{identity.PID}, p.fileHints.jitDumps[identity.PID]
	case identity.Kind == image.VDSO && identity.File != "" && strings.Contains(recording.Arch, "64"):
		request.TableIDs = recording.BuildIDs[identity.File]
	}
	for _, pid := range owners {
		if marks := p.fileHints.landmarks[pid]; marks != nil {
			request.Processes = append(request.Processes, locate.Process{PID: pid, Landmarks: marks})
		}
	}
	return request
}

// timeline returns nil unless the image has a jitdump whose times compare with the log's.
func (p *pass) timeline(id image.ID) *jit.Layout {
	if !p.reader.Recording().Monotonic {
		return nil
	}
	if file := p.resolver.Find(p.ctx, p.request(id)).JIT; file != "" && p.resolver.JITLayout(file).Timed {
		return p.resolver.JITLayout(file)
	}
	return nil
}
