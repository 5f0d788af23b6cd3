package locate

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// findJIT prefers a jitdump file, which has times, to a map.
func (s *search) findJIT() {
	files := []string{s.options.JITMaps[s.PID]}
	dump, perfMap := fmt.Sprintf("jit-%d.dump", s.PID), fmt.Sprintf("/tmp/perf-%d.map", s.PID)
	if s.JITDump != "" {
		dump = s.JITDump
	}
	live, isLive := s.liveProcess()
	usesRoot := s.options.Sysroot != "" || s.trustsThisHost()
	for _, recorded := range []string{dump, perfMap} {
		for _, x := range s.search() {
			files = append(files, x.byName[path.Base(recorded)]...)
		}
		if s.Log != "" {
			files = append(files, filepath.Join(filepath.Dir(s.Log), path.Base(recorded)))
		}
		if isLive && s.options.Sysroot == "" {
			own := recorded
			if recorded == perfMap { // a container's runtime names it by the pid that it sees
				own = fmt.Sprintf("/tmp/perf-%d.map", live.ownPID())
			}
			files = append(files, under(live.root(), own))
		}
		if usesRoot {
			files = append(files, under(s.root(), recorded))
		}
	}
	i := slices.IndexFunc(files, s.exists)
	if i >= 0 {
		s.found.JIT, s.found.Status = files[i], profile.Unverified
	} else if !usesRoot {
		s.warnOfOtherHost(under(s.root(), dump))
		s.warnOfOtherHost(under(s.root(), perfMap))
	}
}

// IsJITDump reports whether a mapped file is a runtime's jitdump file. It maps
// that only so that the log has the path.
func IsJITDump(recorded string) bool {
	return path.Ext(recorded) == ".dump" && jitFile.MatchString(path.Base(recorded))
}
