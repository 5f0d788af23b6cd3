package dump

import (
	"encoding/hex"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/process"
)

var modeNames = [perfrecord.MiscCPUMode + 1]string{"unknown", "kernel", "user", "hypervisor", "guest-kernel", "guest-user", "unknown", "unknown"}

func (p *printer) perf(file *logfile.Log, options Options) error {
	var log *perfrecord.Log
	var err error
	if file.Pipe != nil {
		log, err = perfrecord.OpenPipe(file.Pipe, options.Limits)
	} else {
		log, err = perfrecord.Open(file.File, file.Threads, options.Limits)
	}
	if err != nil {
		return err
	}
	return log.Scan(nil, func(item *perfrecord.Item) error {
		p.perfHead(item, log.Header.Attrs)
		if item.Type == perfrecord.TypeSample && item.Attr >= 0 {
			log.Header.BindNames()
			p.perfSample(item, log.Header.Attrs[item.Attr])
		} else {
			p.perfBody(item)
		}
		return p.end()
	})
}

func (p *printer) perfHead(item *perfrecord.Item, attrs []*perfrecord.Attr) {
	if p.json {
		p.text("type", item.Type.String())
	} else {
		p.line = fmt.Appendf(p.line, "%-14s", item.Type)
	}
	if item.File != "" {
		p.text("file", item.File)
	}
	p.int("offset", item.Offset)
	p.int("length", int64(len(item.Data)))
	if item.Attr >= 0 {
		p.uint("time", item.Time)
		if cpu := attrs[item.Attr].CPU(&item.Record); cpu >= 0 {
			p.int("cpu", int64(cpu))
		}
	}
}

func (p *printer) task(pid, tid int32) {
	p.int("pid", int64(pid))
	p.int("tid", int64(tid))
}

func (p *printer) perfSample(item *perfrecord.Item, attr *perfrecord.Attr) {
	s := &item.Parts
	var hit process.Event
	attr.ReadFixedFields(item.Data, &hit)
	p.text("event", attr.Name())
	p.task(hit.PID, hit.TID)
	p.text("mode", modeNames[item.Misc&perfrecord.MiscCPUMode])
	p.hex("ip", hit.PC)
	if attr.HasPeriod() {
		p.uint("period", hit.Period)
	}
	if len(s.Chain) > 0 {
		p.hexes("chain", item.Order.AppendU64s(nil, s.Chain))
	}
	if sleep, ok := perfrecord.DecodeSleep(item.Order, s.Raw); ok && attr.IsOffCPU() {
		p.int("sleeper_pid", int64(sleep.PID))
		p.int("sleeper_tid", int64(sleep.TID))
		p.uint("asleep", sleep.Nanoseconds)
		p.hexes("sleeper_chain", item.Order.AppendU64s(nil, sleep.UserChain))
	}
	if len(s.Branches) > 0 {
		p.int("branches", int64(len(s.Branches)/perfrecord.BranchSize))
	}
	if s.RegsABI != 0 {
		p.int("stack_bytes", int64(len(s.Stack)))
	}
}

func (p *printer) perfBody(item *perfrecord.Item) {
	switch item.Type {
	case perfrecord.TypeMmap, perfrecord.TypeMmap2:
		m := item.Mapping()
		p.task(m.PID, m.TID)
		p.hex("start", m.Start)
		p.hex("len", m.Len)
		p.hex("pgoff", m.FileOff)
		if len(m.BuildID) > 0 {
			p.text("build_id", hex.EncodeToString(m.BuildID))
		} else if m.Inode != 0 {
			p.text("device", fmt.Sprintf("%d:%d", m.Major, m.Minor))
			p.uint("inode", m.Inode)
		}
		p.text("path", string(m.Name))
	case perfrecord.TypeComm:
		pid, tid, name := item.Comm()
		p.task(pid, tid)
		p.text("name", string(name))
		p.key("exec")
		p.line = fmt.Append(p.line, item.Misc&perfrecord.MiscCommExec != 0)
	case perfrecord.TypeFork, perfrecord.TypeExit:
		t := item.Task()
		p.task(t.PID, t.TID)
		p.int("ppid", int64(t.ParentPID))
		p.int("ptid", int64(t.ParentTID))
	case perfrecord.TypeLost, perfrecord.TypeLostSamples:
		p.uint("lost", item.Lost())
		if item.AreFilterDrops() {
			p.text("cause", "filter")
		}
	case perfrecord.TypeKsymbol:
		k := item.Ksymbol()
		p.hex("start", k.Addr)
		p.hex("len", uint64(k.Len))
		p.text("name", string(k.Name))
	case perfrecord.TypeCallchainDeferred:
		cookie, chain := item.DeferredChain()
		p.hex("cookie", cookie)
		p.hexes("chain", item.Order.AppendU64s(nil, chain))
	}
}
