package process

import (
	"math"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/intern"
)

const idlePID = 0

// A Table holds the processes of one recording. It is not safe for concurrent use.
type Table struct {
	images  image.Set
	names   intern.Table
	kernel  Space
	procs   map[int32]*proc
	threads map[int32]*thread

	zombies     zombieQueue[proc]
	deadThreads zombieQueue[thread]
	unnamed     intern.ID
	idle        intern.ID
	nowhere     Space
}

// NewTable returns a table with no processes.
func NewTable() *Table {
	t := &Table{procs: make(map[int32]*proc), threads: make(map[int32]*thread)}
	t.unnamed = t.names.ID([]byte("[unknown]"))
	t.idle = t.names.ID([]byte("swapper"))
	return t
}

// Images returns the images that regions refer to.
func (t *Table) Images() *image.Set { return &t.images }

// Names returns the names that [Table.Thread] and [Table.ProcessName] refer to.
func (t *Table) Names() *intern.Table { return &t.names }

// Threads returns the number of threads that the table holds.
func (t *Table) Threads() int { return len(t.threads) }

// Kernel returns the kernel's address space.
func (t *Table) Kernel() *Space { return &t.kernel }

// Thread returns the user address space and the name of a thread, which may
// have exited. An unknown thread has an empty space. The result is valid until
// the next [Table.Apply].
func (t *Table) Thread(pid, tid int32) (*Space, intern.ID) {
	if th := t.known(pid, tid); th != nil {
		return &th.proc.space, th.name
	}
	if p := t.procs[pid]; p != nil {
		return &p.space, p.name
	}
	if pid == idlePID {
		return &t.nowhere, t.idle
	}
	return &t.nowhere, t.unnamed
}

// ProcessName returns the name of the process that a thread belongs to.
func (t *Table) ProcessName(pid, tid int32) intern.ID {
	if th := t.known(pid, tid); th != nil {
		return th.proc.name
	}
	_, name := t.Thread(pid, tid)
	return name
}

// known returns the thread, or nil if only its process is known.
func (t *Table) known(pid, tid int32) *thread {
	th := t.threads[tid]
	if th == nil || th.pid != pid || th.onlyNamed && th.proc != t.procs[pid] {
		return nil
	}
	return th
}

// Apply makes e take effect. Samples change nothing.
func (t *Table) Apply(e *Event) {
	switch e.Kind {
	case Map:
		t.addMapping(e)
	case Unmap:
		t.space(e).replace(e.Mapping.Start, endOf(e.Mapping.Start, e.Mapping.Len))
	case Fork, Attach:
		t.fork(e)
	case Exec:
		// The other threads are gone, and their late samples belong to the old program.
		t.procs[e.PID] = &proc{name: t.names.ID(e.Name)}
		t.startThread(e.PID, e.TID)
	case Rename:
		th := t.thread(e.PID, e.TID)
		th.name = t.names.ID(e.Name)
		if e.TID == e.PID {
			th.proc.name = th.name
		}
	case Exit:
		t.exit(e.PID, e.TID)
	case Sample:
	}
}

func (t *Table) space(e *Event) *Space {
	if e.Mode == Kernel {
		return &t.kernel
	}
	return &t.proc(e.PID).space
}

func (t *Table) addMapping(e *Event) {
	m := &e.Mapping
	if e.Mode == Kernel {
		t.place(&t.kernel, m)
		return
	}
	p := t.proc(e.PID)
	if t.restoreMovedCode(p, m) {
		return
	}
	r := t.place(&p.space, m)
	if m.Image.Kind == image.Binary {
		t.noteFileMapping(p, r)
	}
}

// place puts a mapping in a space, and returns its region.
func (t *Table) place(space *Space, m *Mapping) Region {
	r := Region{Start: m.Start, End: endOf(m.Start, m.Len), Bias: m.Start - m.Offset, Anchor: m.Anchor, Image: t.images.ID(m.Image)}
	switch {
	case m.Len == 0:
		r.End, r.unsized = math.MaxUint64, true
		space.insertBelowNext(r)
	case m.Image.Kind == image.Module:
		// Logged module ranges overlap, since they include data that lies elsewhere.
		space.insertBelowNext(r)
	default:
		space.insert(r)
	}
	return r
}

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
			child.space = parent.space.Clone()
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
	t.deadThreads.add(t.threads, tid, th)
	th.proc.live--
	if th.proc.live <= 0 || whole {
		t.zombies.add(t.procs, pid, th.proc)
	}
}

// maxZombies is how many exited processes, and how many exited threads, are
// kept for samples that reach the log after the exit does.
const maxZombies = 4096

// A zombieQueue is a ring of exited processes or threads. It removes the oldest from
// their map once there are more than maxZombies.
type zombieQueue[T proc | thread] struct {
	zombies []zombie[T]
	oldest  int
}

type zombie[T proc | thread] struct {
	id   int32
	task *T
}

func (g *zombieQueue[T]) add(byID map[int32]*T, id int32, task *T) {
	if len(g.zombies) < maxZombies {
		g.zombies = append(g.zombies, zombie[T]{id, task})
		return
	}
	if old := g.zombies[g.oldest]; byID[old.id] == old.task { // else the ID was reused
		delete(byID, old.id)
	}
	g.zombies[g.oldest] = zombie[T]{id, task}
	g.oldest = (g.oldest + 1) % maxZombies
}

// Some programs copy their code to anonymous huge pages, at the same address.
// The log then shows anonymous memory where the file was, exactly as it does
// for JIT code that lands where a library was unloaded (Linux logs no unmap).
// The rules here accept only the cases that cannot be the latter.

const hugePageSize = 2 << 20

func isAnonymous(kind image.Kind) bool { return kind == image.JIT || kind == image.Memory }

// restoreMovedCode handles an anonymous mapping that holds code of a file that
// is already mapped, and reports whether m was one.
func (t *Table) restoreMovedCode(p *proc, m *Mapping) bool {
	if !isAnonymous(m.Image.Kind) || m.Len == 0 {
		return false
	}
	end := endOf(m.Start, m.Len)
	isHuge := m.HugePages || (m.Start|m.Len)%hugePageSize == 0

	var file *Region
	if over := p.space.Find(m.Start); over != nil {
		isExecutable := p.hasExecutable && over.Image == p.executable
		// The loader maps a whole file and then covers its end with anonymous zeros.
		holdsCode := m.Image.Kind == image.JIT
		if end <= over.End && (isExecutable && holdsCode || m.HugePages || isHuge && holdsCode) {
			file = over
		}
	} else if isHuge && m.Image.Kind == image.JIT {
		// A process that was already running lists the piece before the moved one.
		if before := p.space.Find(m.Start - 1); before != nil && (m.HugePages || before.Image == p.executable) {
			file = before
		}
	}
	if file == nil || t.images.Identity(file.Image).Kind != image.Binary {
		return false
	}
	moved := *file
	moved.Start, moved.End, moved.Inferred = m.Start, end, true
	p.space.insert(moved)
	return true
}

// noteFileMapping records the executable, and joins r to anonymous code just
// below it that can only be the earlier part of the same segment.
func (t *Table) noteFileMapping(p *proc, r Region) {
	first := !p.hasExecutable
	if first {
		p.executable, p.hasExecutable = r.Image, true
	}
	below := p.space.Find(r.Start - 1)
	if below == nil || t.images.Identity(below.Image).Kind != image.JIT {
		return
	}
	fileOff, length := r.Start-r.Bias, below.End-below.Start
	if first && (below.Start|length)%hugePageSize == 0 && length <= fileOff {
		moved := r
		moved.Start, moved.End, moved.Inferred = below.Start, below.End, true
		p.space.insert(moved)
	}
}
