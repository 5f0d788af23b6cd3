package locate

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/symbol/hextext"
)

// Without a build ID, a file on this machine says nothing about the file of that
// path on another. This file has the rules for telling the two machines apart.

// isHostName reports whether a log's host tells one machine from another. A perf
// log that is cut short has none, and neither has any hwpmc log.
func isHostName(host string) bool {
	return host != "" && host != "localhost" && !strings.HasPrefix(host, "localhost.")
}

// mayBeThisHost reports that nothing in the log rules out this machine.
func (s *search) mayBeThisHost() bool { return !isHostName(s.Host) || s.Host == s.hostname }

// trustsThisHost reports whether this machine's files may be used without a build
// ID: the log was recorded here, or the user says that the two machines are alike.
func (s *search) trustsThisHost() bool {
	switch {
	case filepath.Clean(s.options.Sysroot) == "/":
		return true
	case isHostName(s.Host):
		return s.Host == s.hostname
	}
	return isHere(s.Identity) || isHere(s.Program)
}

// isHere reports whether the very file that was mapped is at its path on this
// machine. The device may differ: overlayfs and btrfs show one to perf and another to stat.
func isHere(mapped image.Identity) bool {
	_, sameInode := compareInode(mapped.Path, mapped)
	return sameInode
}

// wasReplaced reports whether the file at path is known not to be the mapped one.
func (s *search) wasReplaced(path string) bool {
	sameDevice, sameInode := compareInode(path, s.Identity)
	return s.Deleted || s.mayBeThisHost() && sameDevice && !sameInode
}

// warnOfOtherHost warns that this machine has a file at path which would have been used
// for a log of its own.
func (s *search) warnOfOtherHost(path string) {
	if s.found.Image == "" && isRegular(path) {
		s.tracef("%s: not used without a build ID", path)
		s.warn(&OtherHostError{s.Host})
	}
}

// A Process is a recorded process that the log does not show to have ended.
type Process struct {
	PID int32
	// Landmarks are some of its mappings. With ASLR, a later process that got the
	// same pid does not have them all.
	Landmarks []Landmark
}

// A Landmark is a file, and a run-time address at which it was mapped.
type Landmark struct {
	Path string
	Addr uint64
}

func (p Process) file(name string) string { return "/proc/" + strconv.Itoa(int(p.PID)) + "/" + name }

func (p Process) root() string { return p.file("root") }

// liveProcess returns one of the image's processes that is still running here.
func (s *search) liveProcess() (Process, bool) {
	if s.System != "linux" || !s.mayBeThisHost() {
		return Process{}, false
	}
	i := slices.IndexFunc(s.Processes, Process.isRunning)
	if i >= 0 {
		return s.Processes[i], true
	}
	return Process{}, false
}

func (p Process) isRunning() bool {
	mappings := readMaps(p.file("maps"))
	return len(p.Landmarks) > 0 && !slices.ContainsFunc(p.Landmarks, func(l Landmark) bool {
		return !slices.ContainsFunc(mappings, func(m mapping) bool { return m.start <= l.Addr && l.Addr < m.end && m.path == l.Path })
	})
}

// ownPID returns the pid that the process has in its own namespace.
func (p Process) ownPID() int32 {
	status, _ := os.ReadFile(p.file("status")) // without it, there is no other pid to try
	for line := range strings.Lines(string(status)) {
		if pids := strings.Fields(line); len(pids) > 1 && pids[0] == "NSpid:" {
			if pid, err := strconv.ParseInt(pids[len(pids)-1], 10, 32); err == nil {
				return int32(pid)
			}
		}
	}
	return p.PID
}

type mapping struct {
	start, end uint64
	path       string
}

func readMaps(file string) []mapping {
	const fieldsBeforePath = 5
	text, _ := os.ReadFile(file) // a process that cannot be read has no mappings
	var mappings []mapping
	for line := range strings.Lines(string(text)) {
		var m mapping
		fields := strings.SplitN(line, " ", fieldsBeforePath+1)
		if _, err := fmt.Sscanf(fields[0], "%x-%x", &m.start, &m.end); err == nil && len(fields) > fieldsBeforePath {
			m.path = strings.TrimSuffix(strings.TrimSpace(fields[fieldsBeforePath]), " (deleted)")
			mappings = append(mappings, m)
		}
	}
	return mappings
}

// copyVDSO returns a file with this process's own vdso.
func (l *Locator) copyVDSO() (string, error) {
	mappings := readMaps("/proc/self/maps")
	i := slices.IndexFunc(mappings, func(m mapping) bool { return m.path == "[vdso]" })
	if i < 0 {
		return "", errors.New("there is none")
	}
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return "", err
	}
	defer memory.Close()
	return l.scratch.put("this machine's vdso", io.NewSectionReader(memory, int64(mappings[i].start), int64(mappings[i].end-mappings[i].start)))
}

func (s *search) runningKallsyms() string { return s.hostFile("/proc/kallsyms") }

// runningID reads the build ID in a file of notes that the running kernel offers.
func (s *search) runningID(file string) string {
	notes, _ := os.ReadFile(s.hostFile(file)) // without notes there is no ID
	return wire.BuildID(notes, binary.NativeEndian)
}

// hasKernelIDs reports whether both the recorded kernel and the running one have a build ID.
func (s *search) hasKernelIDs() bool {
	return s.KernelID != "" && s.runningID("/sys/kernel/notes") != ""
}

// isRunningKernel reports whether this machine runs the recorded kernel. Without
// KASLR, two builds of one release can agree in their reference address too.
func (s *search) isRunningKernel() bool {
	return s.isRunningRelease() && (s.hasKernelIDs() || s.KernelRefAddr != 0 && s.KernelRefAddr == s.runningAddress(s.KernelRef))
}

// isRunningRelease needs no address in the kernel, which a log of user events lacks.
func (s *search) isRunningRelease() bool {
	if s.hasKernelIDs() {
		return idKey(s.runningID("/sys/kernel/notes")) == idKey(s.KernelID)
	}
	release, _ := os.ReadFile(s.hostFile("/proc/sys/kernel/osrelease")) // then it matches none
	return s.trustsThisHost() && s.Release != "" && s.Release == strings.TrimSpace(string(release))
}

func (s *search) runningAddress(symbol string) uint64 {
	f, err := os.Open(s.runningKallsyms())
	if err != nil {
		return 0
	}
	defer f.Close()
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if addr, rest, ok := hextext.Number(lines.Text()); ok && len(rest) > 2 && rest[2:] == symbol {
			return addr
		}
	}
	return 0
}
