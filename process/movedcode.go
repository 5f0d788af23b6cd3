package process

import "github.com/mkgmon/mkgmon/image"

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
