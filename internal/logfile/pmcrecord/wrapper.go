package pmcrecord

import (
	"bytes"
	"encoding/hex"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
)

// A Wrapper is what pmc record puts before the log; see usr.sbin/pmc/headers.hh.
// It is empty for pmcstat's logs.
type Wrapper struct {
	// CPUBrand and Release are the sysctls hw.model and kern.osrelease.
	CPUBrand, Release string
	// KernelID is the kernel's build ID in lower-case hex, or "".
	KernelID   string
	EventNames []string
}

// The blocks of a wrapper that are read.
const (
	blockLast = iota
	blockSystem
	blockEvent
)

func wrapperOrder(head []byte) (wire.Order, bool) {
	big := bytes.HasPrefix(head, []byte("PMCL"))
	return wire.Order{Big: big}, big || bytes.HasPrefix(head, []byte("LCMP"))
}

// read moves the window past the wrapper, if there is one.
func (p *Wrapper) read(w *timeorder.Window) error {
	const headSize = 8
	order, ok := wrapperOrder(w.Peek(4))
	if !ok {
		return nil
	}
	w.Skip(headSize)
	for len(w.Peek(headSize)) == headSize {
		size := headSize + int(order.U16(w.Peek(headSize)[2:]))
		block := w.Peek(size)
		if len(block) < size {
			break
		}
		w.Advance(size)
		if block[0] == blockLast {
			return nil
		}
		p.addBlock(block[0], block[headSize:])
	}
	return errHeaderCut
}

func (p *Wrapper) addBlock(kind byte, payload []byte) {
	const textSize, rateSize = 64, 8
	switch {
	case kind == blockSystem && len(payload) >= 3*textSize:
		text := func(i int) string { return string(wire.BeforeNUL(payload[i*textSize:][:textSize])) }
		p.CPUBrand, p.Release = text(0), text(1)
		if id, err := hex.DecodeString(text(2)); err == nil {
			p.KernelID = hex.EncodeToString(id)
		}
	case kind == blockEvent && len(payload) > rateSize:
		p.EventNames = append(p.EventNames, string(wire.BeforeNUL(payload[rateSize:])))
	}
}
