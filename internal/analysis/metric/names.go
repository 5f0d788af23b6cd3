package metric

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// A spelling is an event's name, taken apart.
type spelling struct {
	base string // in lower case, without PMU, terms and modifiers
	domain
}

// A domain is where an event counts. Only the events of one can be divided.
type domain struct {
	core string // a hybrid CPU's PMU, or the model that gives a numbered event its meaning
	mode string // "u" or "k" if it counts only user or kernel code
}

var (
	corePMU   = lazy.Regexp(`^(cpu_\w+|armv\d_\w+|apple_\w+|pmu\d+)$`)
	modifiers = lazy.Regexp(`:[ukhIGHpPSDWebR]+$`)
)

// parseName takes perf's cycles:u, cycles/period=9/u, cpu_core/cycles/u and
// cpu_core/cycles:u/, perf_to_profile's cycles:u_event, and FreeBSD's
// inst_retired.any,usr and event-row-0x6a@MODEL.
func parseName(name string) (s spelling) {
	name, s.core, _ = strings.Cut(strings.TrimSuffix(name, "_event"), "@")
	var flags string
	if parts := strings.Split(name, "/"); len(parts) == 3 {
		name, flags = parts[1], parts[2]
		switch first, _, _ := strings.Cut(name, ","); {
		case corePMU().MatchString(parts[0]):
			s.core = parts[0]
		case parts[0] != "cpu" && (first == "" || strings.Contains(first, "=")):
			name = parts[0]
		}
	}
	terms := strings.Split(name, ",")
	if !strings.Contains(terms[0], "=") { // else the terms are the event
		name = terms[0]
	}
	suffix := modifiers().FindString(name)
	s.base, flags = strings.ToLower(strings.TrimSuffix(name, suffix)), flags+suffix
	switch user, kernel := strings.Contains(flags, "u") || slices.Contains(terms, "usr"), strings.Contains(flags, "k") || slices.Contains(terms, "os"); {
	case user && !kernel:
		s.mode = "u"
	case kernel && !user:
		s.mode = "k"
	}
	return s
}

// shortNames returns the ways to write an event without its PMU, its terms or some modifiers.
func (s spelling) shortNames() []string {
	withPMU := cmp.Or(s.core, "cpu") + "/" + s.base + "/"
	if s.mode == "" {
		return []string{s.base, withPMU}
	}
	return []string{s.base, withPMU, s.base + ":" + s.mode, withPMU + s.mode}
}

// A role lists the names of one thing to count: perf's, FreeBSD's aliases, and
// those of Intel's, AMD's and Arm's tables, which both use. They are written with underscores.
type role string

var underscores = strings.NewReplacer("-", "_", ".", "_")

func (s spelling) is(r role) bool {
	return slices.Contains(strings.Fields(string(r)), underscores.Replace(s.base))
}

const (
	cycles role = `cycles cpu_cycles unhalted_cycles unhalted_core_cycles cpu_clk_unhalted_core cpu_clk_unhalted_core_p
		cpu_clk_unhalted_thread cpu_clk_unhalted_thread_p ls_not_halted_cyc`
	instructions role = `instructions instruction_retired instr_retired_any inst_retired inst_retired_any inst_retired_any_p
		inst_retired_prec_dist ex_ret_instr`
	clocks role = "cpu_clock task_clock"
	// software events need no hardware counter, so they never wait for one.
	software = clocks + ` page_faults faults minor_faults major_faults alignment_faults emulation_faults context_switches cs
		cpu_migrations migrations cgroup_switches bpf_output offcpu_time`
)

func (s spelling) isKnownHardware() bool {
	return s.is(cycles) || s.is(instructions) || slices.ContainsFunc(missKinds, func(k missKind) bool { return s.is(k.tries) || s.is(k.misses) })
}

// A missKind gives NAME_miss_rate and NAME_mpki.
type missKind struct {
	name          string
	tries, misses role
}

var missKinds = []missKind{
	{"cache", "cache_references llc_reference longest_lat_cache_reference", "cache_misses llc_misses longest_lat_cache_miss"},
	{
		"branch", "branches branch_instructions branch_loads branch_instruction_retired br_inst_retired_all_branches ex_ret_brn br_retired br_pred",
		`branch_misses branch_load_misses branch_mispredicts branch_misses_retired br_misp_retired_all_branches ex_ret_brn_misp
		br_mis_pred_retired br_mis_pred`,
	},
	{"l1d", "l1_dcache_loads l1d_cache mem_inst_retired_all_loads", "l1_dcache_load_misses dc_misses l1d_cache_refill mem_load_retired_l1_miss"},
	{"l1i", "l1_icache_loads l1i_cache", "l1_icache_load_misses ic_misses l1i_cache_refill frontend_retired_l1i_miss"},
	{"l2", "l2d_cache l2_rqsts_references", "l2d_cache_refill l2_rqsts_miss"},
	{"llc", "llc_loads ll_cache_rd", "llc_load_misses ll_cache_miss_rd mem_load_retired_l3_miss"},
	{"dtlb", "dtlb_loads l1d_tlb", "dtlb_load_misses l1d_tlb_refill"},
	{"itlb", "itlb_loads l1i_tlb", "itlb_load_misses l1i_tlb_refill"},
}
