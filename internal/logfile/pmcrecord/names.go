package pmcrecord

import (
	"cmp"
	"fmt"
	"math"
	"strings"
)

// The families of CPU, which are the second byte of an Initialize record's CPUType.
const (
	familyX86 = iota
	familyXScale
	familyMIPS
	familyPowerPC
	familyGeneric
	familyARMv7
	familyARMv8
)

var (
	amdCPUs   = []string{"AMD_K7", "AMD_K8"}
	intelCPUs = []string{
		"P5", "P6", "CL", "PII", "PIII", "PM", "PIV", "CORE", "CORE2", "CORE2EXTREME", "ATOM", "COREI7", "WESTMERE",
		"SANDYBRIDGE", "IVYBRIDGE", "SANDYBRIDGE_XEON", "IVYBRIDGE_XEON", "HASWELL", "ATOM_SILVERMONT", "NEHALEM_EX",
		"WESTMERE_EX", "HASWELL_XEON", "BROADWELL", "BROADWELL_XEON", "SKYLAKE", "SKYLAKE_XEON", "ATOM_GOLDMONT", "ICELAKE",
		"ICELAKE_XEON", "ALDERLAKE", "ATOM_GOLDMONT_P", "ATOM_TREMONT", "EMERALD_RAPIDS",
	}
	familyNames = []string{
		familyXScale: "INTEL_XSCALE", familyMIPS: "MIPS", familyPowerPC: "PPC", familyGeneric: "GENERIC",
		familyARMv7: "ARMV7", familyARMv8: "ARMV8",
	}
)

// CPUName names an Initialize record's CPUType. Off x86 it gives the family.
func (f *Format) CPUName(cpuType uint64) string {
	firstIntel := uint64(0x80)
	if f.Major == 1 {
		firstIntel = uint64(len(amdCPUs))
	}
	switch family := cpuType >> 8; {
	case cpuType < uint64(len(amdCPUs)):
		return amdCPUs[cpuType]
	case cpuType-firstIntel < uint64(len(intelCPUs)):
		return "INTEL_" + intelCPUs[cpuType-firstIntel]
	case family != familyX86 && family < uint64(len(familyNames)):
		return familyNames[family]
	}
	return fmt.Sprintf("%#x", cpuType)
}

func (l *Log) family() uint64 { return l.Init.Values[CPUType] >> 8 }

// IsPowerPC reports whether the log was recorded on one.
func (l *Log) IsPowerPC() bool { return l.family() == familyPowerPC }

// StampsWrap reports whether the stamps come from a cycle counter of 32 bits.
// Those of x86 and PowerPC have 64 under any kernel.
func (l *Log) StampsWrap() bool {
	return l.Stamped() && l.WordSize == 4 && l.family() != familyX86 && !l.IsPowerPC() && l.firstStamp <= math.MaxUint32
}

// CPU returns the fullest identifier that the log has of its processor.
func (l *Log) CPU() string { return cmp.Or(string(l.Init.Text), l.Wrapper.CPUBrand, l.CPUModel()) }

// CPUModel returns what chooses FreeBSD's table of events for the processor.
func (l *Log) CPUModel() string {
	cpuid, cpuType := string(l.Init.Text), l.Init.Values[CPUType]
	switch parts := strings.Split(cpuid, "-"); {
	case strings.HasPrefix(cpuid, "GenuineIntel-6-55-"): // Skylake and Cascade Lake differ only in stepping
		return cpuid
	case len(parts) == 4: // vendor, family, model and stepping
		return strings.Join(parts[:3], "-")
	case cpuid != "":
		return cpuid
	case l.family() != familyX86:
		return fmt.Sprintf("%s-%#x", l.CPUName(cpuType), cpuType)
	}
	return l.CPUName(cpuType)
}

var fixedEvents = map[uint64]string{
	0x1000: "TSC", 0x10000: "INSTR_RETIRED_ANY", 0x10001: "CPU_CLK_UNHALTED_CORE", 0x10002: "CPU_CLK_UNHALTED_REF",

	0x14100: "SW_INCR", 0x14101: "L1I_CACHE_REFILL", 0x14102: "L1I_TLB_REFILL", 0x14103: "L1D_CACHE_REFILL",
	0x14104: "L1D_CACHE", 0x14105: "L1D_TLB_REFILL", 0x14108: "INST_RETIRED", 0x14109: "EXC_TAKEN", 0x14110: "BR_MIS_PRED",
	0x14111: "CPU_CYCLES", 0x14112: "BR_PRED", 0x14113: "MEM_ACCESS", 0x14114: "L1I_CACHE", 0x14116: "L2D_CACHE",
	0x14117: "L2D_CACHE_REFILL", 0x14119: "BUS_ACCESS", 0x1411D: "BUS_CYCLES",
}

// EventName names the event of an Allocate or AllocateDynamic record, and
// reports whether the name is a real one. A row of a vendor's table is never
// looked up, since rows move whenever FreeBSD updates its tables.
func (f *Format) EventName(r *Record) (name string, known bool) {
	const flagTableRow, firstFixed = 0x200, 0x1000
	event := r.Values[Event]
	switch {
	case r.Type == AllocateDynamic && len(r.Text) > 0:
		return string(r.Text), true
	case f.Major == 10 && r.Values[Flags]&flagTableRow != 0, f.Major == 9 && event < firstFixed:
		return fmt.Sprintf("event-row-%#x", event), false
	case f.Major > 1 && fixedEvents[event] != "":
		return fixedEvents[event], true
	}
	return fmt.Sprintf("event-%#x", event), false
}

// Bank returns the CPU and the mode of a counter ID, without its class and register.
func (f *Format) Bank(id uint32) uint32 {
	if f.Major == 9 { // FreeBSD 12 has only four bits for the class
		return id >> 12
	}
	return id >> 16
}

// IsPerProcess reports whether a counter follows processes, and so names no CPU.
func (f *Format) IsPerProcess(id uint32) bool {
	if f.Stamped() {
		return id>>20 == 0xfff
	}
	return id>>24 == 0xff
}
