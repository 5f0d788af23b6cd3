package profile

import (
	"slices"
	"strings"
)

// EventMatches reports whether name is one of the wanted events, or none is
// wanted. They may lack perf's PMU and modifiers: "cycles" means "cpu_core/cycles/u" too.
func EventMatches(wanted []string, name string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(w string) bool { return eventMatches(w, name) })
}

func eventMatches(wanted, name string) bool {
	wanted, name = strings.ToLower(strings.TrimSpace(wanted)), strings.ToLower(name)
	_, afterPMU, _ := strings.Cut(name, "/")
	return slices.ContainsFunc([]string{name, afterPMU}, func(name string) bool {
		rest, ok := strings.CutPrefix(name, wanted)
		return ok && wanted != "" && (rest == "" || strings.ContainsAny(rest[:1], ":/,"))
	})
}

// CommMatches reports whether comm is one of the wanted process names, or none
// is wanted. A name may be given whole though the kernel cut it short.
func CommMatches(wanted []string, comm string) bool {
	const linuxMax, freeBSDMax = 15, 19
	return len(wanted) == 0 || slices.ContainsFunc(wanted, func(name string) bool {
		return name == comm || (len(comm) == linuxMax || len(comm) == freeBSDMax) && strings.HasPrefix(name, comm)
	})
}
