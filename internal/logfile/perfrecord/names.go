package perfrecord

import (
	"cmp"
	"fmt"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// addLegacyName takes a config and a name. Events of different types can
// have one config, and then come in the same order as their names.
func (h *Header) addLegacyName(entry []byte) {
	config := h.Order.U64(entry)
	if waiting := h.withoutLegacyName[config]; len(waiting) > 0 {
		h.Attrs[waiting[0]].legacyName = string(wire.BeforeNUL(entry[8:]))
		h.withoutLegacyName[config] = waiting[1:]
	}
}

// BindNames gives the attrs the names that EVENT_DESC has for them. In pipe
// mode either may come first, so call it as late as possible.
func (h *Header) BindNames() {
	if h.namesBound {
		return
	}
	h.namesBound = true
	c := cursor{order: h.Order, data: h.eventDesc}
	count, attrSize := c.u32(), c.u32()
	for position := 0; position < int(count) && !c.short(); position++ {
		c.take(uint64(attrSize), 1)
		idCount, name := c.u32(), c.str()
		index, ok := position, position < len(h.Attrs)
		if ids := c.take(uint64(idCount), 8); len(ids) > 0 && len(h.attrByID) > 0 {
			index, ok = h.attrByID[h.Order.U64(ids)]
		}
		if ok && !c.short() {
			h.Attrs[index].describedName = name
		}
	}
}

// Rename gives the event a name in place of any that the log has.
func (a *Attr) Rename(name string) { a.updatedName = name }

// HasName reports whether the log names the event.
func (a *Attr) HasName() bool { return a.loggedName() != "" }

func (a *Attr) loggedName() string { return cmp.Or(a.updatedName, a.describedName, a.legacyName) }

// Name returns the name in the log, or else one made from the attr.
func (a *Attr) Name() string {
	switch {
	case a.HasName():
		return a.loggedName()
	case a.Mode() != "":
		return a.builtName() + ":" + a.Mode()
	}
	return a.builtName()
}

// Mode returns "u" or "k" for an event that counts only user or kernel code, and else "".
func (a *Attr) Mode() string {
	switch {
	case a.excludeKernel && !a.excludeUser:
		return "u"
	case a.excludeUser && !a.excludeKernel:
		return "k"
	}
	return ""
}

var (
	hardwareNames = []string{
		"cycles", "instructions", "cache-references", "cache-misses", "branches", "branch-misses", "bus-cycles",
		"stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles",
	}
	softwareNames = []string{
		"cpu-clock", "task-clock", "page-faults", "context-switches", "cpu-migrations", "minor-faults",
		"major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
	}
	cacheNames   = []string{"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"}
	cacheActions = [][2]string{{"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}}
)

func (a *Attr) builtName() string {
	pmu, config := a.Config>>32, int(uint32(a.Config))
	cache, action, result := config&0xff, config>>8&0xff, config>>16
	switch {
	case a.Type == typeHardware && config < len(hardwareNames) && pmu == 0:
		return hardwareNames[config]
	case a.Type == typeHardware && config < len(hardwareNames):
		return fmt.Sprintf("pmu%d/%s/", pmu, hardwareNames[config])
	case a.Type == typeSoftware && a.Config < uint64(len(softwareNames)):
		return softwareNames[a.Config]
	case a.Type == typeCache && pmu == 0 && cache < len(cacheNames) && action < len(cacheActions) && result < 2:
		return cacheNames[cache] + "-" + cacheActions[action][result]
	case a.Type == typeTracepoint:
		return fmt.Sprintf("tracepoint-%d", a.Config)
	case a.Type == typeRaw:
		return fmt.Sprintf("r%x", a.Config)
	}
	return fmt.Sprintf("type%d-%#x", a.Type, a.Config)
}
