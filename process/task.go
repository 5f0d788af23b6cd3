package process

import (
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
)

type proc struct {
	space Space
	name  intern.ID
	live  int // threads that are known to be running
	// executable is the first file mapped since exec. It is never unloaded.
	executable    image.ID
	hasExecutable bool
}

type thread struct {
	proc   *proc
	pid    int32
	name   intern.ID
	exited bool
	// onlyNamed marks a thread whose start the log did not tell, as hwpmc's never
	// do. It may be the one that goes on after an exec, under the new name.
	onlyNamed bool
}

// proc returns the process pid, which is created if the log never told of its start.
func (t *Table) proc(pid int32) *proc {
	p := t.procs[pid]
	if p == nil {
		_, name := t.Thread(pid, pid)
		p = &proc{name: name}
		t.procs[pid] = p
		t.startThread(pid, pid)
	}
	return p
}

func (t *Table) thread(pid, tid int32) *thread {
	p := t.proc(pid)
	if th := t.threads[tid]; th != nil && th.proc == p {
		return th
	}
	th := t.startThread(pid, tid)
	th.onlyNamed = true
	return th
}

func (t *Table) startThread(pid, tid int32) *thread {
	p := t.proc(pid)
	if old := t.threads[tid]; old != nil && !old.exited {
		old.proc.live--
	}
	th := &thread{proc: p, pid: pid, name: p.name}
	t.threads[tid] = th
	p.live++
	return th
}

func (t *Table) fork(e *Event) {
	_, name := t.Thread(e.ParentPID, e.ParentTID)
	// A running process is described thread by thread, each naming the process's parent.
	isThread := e.PID == e.ParentPID || e.Kind == Attach && e.TID != e.PID
	if !isThread {
		child := &proc{name: name}
		if parent := t.procs[e.ParentPID]; parent != nil && e.Kind == Fork {
			child.space = parent.space.fork()
			child.executable, child.hasExecutable = parent.executable, parent.hasExecutable
		}
		t.procs[e.PID] = child
	}
	th := t.startThread(e.PID, e.TID)
	if name != t.unnamed {
		th.name = name
	}
}

// exit keeps the address space: samples still buffered on another CPU can
// reach the log after the exit record does.
func (t *Table) exit(pid, tid int32) {
	whole := tid == AllThreads
	if whole {
		tid = pid
	}
	th := t.threads[tid]
	if th == nil || th.pid != pid || th.exited {
		return
	}
	th.exited = true
	t.deadThreads.bury(t.threads, tid, th)
	th.proc.live--
	if th.proc.live <= 0 || whole {
		t.zombies.bury(t.procs, pid, th.proc)
	}
}
