package perfrecord

// A layout has the byte offset of each fixed field, or -1, and their total size.
type layout struct{ ip, pid, tid, time, id, cpu, period, size int }

func newLayout(present uint64, fieldOrder ...uint64) layout {
	l := layout{-1, -1, -1, -1, -1, -1, -1, 0}
	slots := map[uint64]*int{
		sampleIP: &l.ip, sampleTID: &l.pid, sampleTime: &l.time, sampleID: &l.id, sampleIdentifier: &l.id,
		sampleCPU: &l.cpu, samplePeriod: &l.period,
	}
	for _, field := range fieldOrder {
		if present&field == 0 {
			continue
		}
		// IDENTIFIER wins, since it is in the same place for every event.
		if slot := slots[field]; slot != nil && (field != sampleID || present&sampleIdentifier == 0) {
			*slot = l.size
		}
		l.size += 8
	}
	if l.pid >= 0 {
		l.tid = l.pid + 4
	}
	return l
}

var noFields = newLayout(0)

// fields returns the fixed fields that start a sample, or that end another kernel record.
func (a *Attr) fields(r *Record) (*layout, []byte) {
	switch trailer := len(r.Data) - a.trailer.size; {
	case r.Type == TypeSample:
		return &a.sample, r.Body()
	case trailer >= HeaderSize:
		return &a.trailer, r.Data[trailer:]
	}
	return &noFields, nil
}

func (a *Attr) wordOrZero(fields []byte, at int) uint64 {
	if at < 0 {
		return 0
	}
	return a.order.U64At(fields, at)
}

func (a *Attr) idOrNone(fields []byte, at int) int32 {
	if at < 0 {
		return -1
	}
	return int32(a.order.U32At(fields, at))
}

// Time returns when a kernel record was made, or 0 if that was not recorded.
func (a *Attr) Time(r *Record) uint64 {
	l, fields := a.fields(r)
	return a.wordOrZero(fields, l.time)
}

// Origin returns where a kernel record was made, with -1 for what was not recorded.
func (a *Attr) Origin(r *Record) (pid, tid, cpu int32) {
	l, fields := a.fields(r)
	return a.idOrNone(fields, l.pid), a.idOrNone(fields, l.tid), a.idOrNone(fields, l.cpu)
}

// Hit returns a sample's instruction pointer and period, with 0 for what was not recorded.
func (a *Attr) Hit(r *Record) (ip, period uint64) {
	body := r.Body()
	return a.wordOrZero(body, a.sample.ip), a.wordOrZero(body, a.sample.period)
}
