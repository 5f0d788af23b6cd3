package cli

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/compare/match"
	"github.com/mkgmon/mkgmon/internal/analysis/report"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/archive/ingest"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/importer"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// Packages below this one say what happened, in typed errors and warnings. Only
// here is it known which flag or command mends it.

// advisers each return what to do about the errors of one area, or "".
var advisers = []func(error) string{
	outputAdvice, profileAdvice, logAdvice, symbolAdvice, archiveAdvice, compareAdvice, reportAdvice, systemAdvice,
}

// advised returns the message of err, followed by what to do about it. Of
// several joined errors, each gets its own advice.
func advised(err error) string {
	if joined, ok := err.(interface{ Unwrap() []error }); ok && err.Error() == errors.Join(joined.Unwrap()...).Error() {
		var messages []string
		for _, part := range joined.Unwrap() {
			messages = append(messages, advised(part))
		}
		return strings.Join(messages, "; ")
	}
	message := strings.ReplaceAll(err.Error(), "\n", "; ")
	for _, advise := range advisers {
		if advice := advise(err); advice != "" {
			return message + "; " + advice
		}
	}
	return message
}

// is reports whether err is, or wraps, an error of the type E.
func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

var obstacleAdvice = map[profdir.Obstacle]string{
	profdir.NotDirectory:     "name a new one with -o",
	profdir.NotProfile:       "name a new directory with -o, or delete this one yourself",
	profdir.CurrentDirectory: "name a new one with -o",
	profdir.HoldsProfile:     "add --force to replace it, or name another with -o",
}

func outputAdvice(err error) string {
	if target, ok := errors.AsType[*profdir.TargetError](err); ok {
		return obstacleAdvice[target.Obstacle]
	}
	switch {
	case is[*guardError](err):
		return "name another file"
	case is[*stage.MountPointError](err):
		return "name a folder inside it"
	case is[*stage.InTheWayError](err):
		return "move it away, or name another directory with -o"
	case is[*blob.ChangedError](err):
		return "run the command again"
	}
	return ""
}

var gmonAdvice = map[gprof.Cause]string{
	gprof.TooManyArcs:    "mkgmon report and export have every stack",
	gprof.NarrowCounters: "use --wide-counters for FreeBSD's gprof, or --gmon-format gnu",
	gprof.HugeCount:      "use mkgmon report",
	gprof.ScatteredCode:  "use --gmon-format gnu",
}

func profileAdvice(err error) string {
	if loss, ok := errors.AsType[*gprof.Loss](err); ok {
		return gmonAdvice[loss.Cause]
	}
	switch {
	case errors.Is(err, profile.ErrNoTimeline):
		return "only perf and hwpmc logs give one: convert a single log again, without --no-timeline or --no-stacks"
	case errors.Is(err, collect.ErrNoCPUs):
		return "--cpu keeps none; record with --sample-cpu"
	case is[*collect.NoSuchEventError](err):
		return "leave out --event to see those that it has"
	case errors.Is(err, input.ErrNoMatchInStream):
		return "convert it whole, and mkgmon report --by thread shows what it has"
	case errors.Is(err, importer.ErrNoProgram):
		return "name that with --program"
	case errors.Is(err, input.ErrNoArchive):
		return "name one, or set " + archiveVariable
	case is[*profdir.NotProfileError](err):
		return "name one that mkgmon convert wrote"
	}
	return ""
}

// limitFlags has the flag that raises each limit.
var limitFlags = [len(limit.All)]string{
	limit.Events: "max-events", limit.Images: "max-images", limit.Tasks: "max-tasks",
	limit.Mappings: "max-mappings", limit.Addresses: "max-addresses", limit.Expansion: "max-expansion",
}

func logAdvice(err error) string {
	if passed, ok := errors.AsType[*limit.Error](err); ok {
		return "if it is sound, raise --" + limitFlags[passed.Limit]
	}
	version, isVersion := errors.AsType[*pmcrecord.VersionError](err)
	notALog, isNotALog := errors.AsType[*logfile.NotALogError](err)
	switch {
	case isVersion && version.Unknown:
		return "if its records are like one of those, name it with --pmc-version"
	case isVersion:
		return "name the right one with --pmc-version"
	case is[*profile.ModelWarning](err):
		return "to say which are one event, convert each log with --rename-event"
	case isNotALog && notALog.IsTar:
		return "a tarball in a pipe must be the only input, so save it to a file first"
	case errors.Is(err, input.ErrNothingInTarball):
		return "if perf archive made it, pass it to --search"
	}
	return ""
}

func symbolAdvice(err error) string {
	switch {
	case errors.Is(err, locate.ErrNotADirectory):
		return "name the recording machine's root, or use --search"
	case is[*locate.PlaceError](err):
		return "check the path"
	case errors.Is(err, locate.ErrBootImage):
		return "give its vmlinux or System.map with --kernel, or use --kallsyms"
	case errors.Is(err, locate.ErrMappedAnotherFile):
		return "if it ran in a container, name the container's root with --sysroot"
	case is[*locate.OtherHostError](err):
		return "give that machine's files with --search or --sysroot, or use --sysroot / if it has the same ones as this"
	case is[*locate.AmbiguityError](err):
		return "search only the right folder"
	case errors.Is(err, symbol.ErrKernelHidden):
		return "record as root, or lower kernel.kptr_restrict"
	case errors.Is(err, symbol.ErrOnlyDebugFile):
		return "supply the image too"
	case errors.Is(err, symbol.ErrNamesDisagree):
		return "convert the log again to use it"
	case is[*symbol.OtherBuildError](err):
		return "if it is the right one, convert the log again"
	case is[*symbol.SupplementError](err):
		return "give it with --search, or use --debuginfod"
	case is[*symbol.SplitError](err):
		return "give the .dwo files, or the image's .dwp, with --search"
	case is[*symbol.OverlapError](err):
		return "a jitdump file and perf record -k mono tell them apart"
	}
	return ""
}

var placeFlags = map[locate.Role]string{
	locate.SysrootRole: "sysroot", locate.SearchRole: "search", locate.KernelRole: "kernel",
	locate.KallsymsRole: "kallsyms", locate.JITMapRole: "jit-map", locate.ProgramRole: "program",
}

// withPlaceFlag puts the flag that named a place before what is wrong with it.
func withPlaceFlag(err error) error {
	if place, ok := errors.AsType[*locate.PlaceError](err); ok {
		return fmt.Errorf("--%s %w", placeFlags[place.Role], err)
	}
	return err
}

func archiveAdvice(err error) string {
	if notWhole, ok := errors.AsType[*archive.NotWholeError](err); ok {
		if notWhole.ID == "" {
			return "finish the copy, or add --drop-orphans if no entry is to come"
		}
		return "restore that entry, add its log again, or run mkgmon archive remove --id " + notWhole.ID
	}
	if pinned, ok := errors.AsType[*archive.PinnedError](err); ok {
		return "select others, or first run mkgmon archive pin --undo --id " + pinned.ID
	}
	if poorer, ok := errors.AsType[*archive.PoorerCopyError](err); ok {
		return "add it with its binaries (see --search), or first run mkgmon archive remove --id " + poorer.ID
	}
	switch {
	case is[*archive.OccupiedError](err) && is[*targetArchiveError](err):
		return "name a new or empty directory with --to"
	case is[*archive.OccupiedError](err):
		return "name a new or empty directory with -a"
	case is[*archive.AbsentError](err):
		return "check the path, or make one with mkgmon archive add"
	case is[*archive.MatchError](err):
		return "mkgmon archive list shows them"
	case is[*archive.EntryError](err):
		return "mkgmon archive verify shows what else is affected"
	case errors.Is(err, backend.ErrLockLost):
		return "run it again"
	case errors.Is(err, ingest.ErrJunk):
		return "send it again if it was a log, or else move it to a subfolder of its host's"
	case is[*ingest.UnfinishedError](err):
		return "a later run takes it; if this is all there is, store it now with mkgmon archive add"
	}
	return ""
}

func compareAdvice(err error) string {
	if fragmented, ok := errors.AsType[*trend.FragmentedSeries](err); ok {
		var flags []string
		for _, key := range fragmented.Keys {
			flags = append(flags, "--ignore-label "+safetext.ShellWord(key))
		}
		return "join them with " + strings.Join(flags, " ") + ", and give archive add a commit with --commit"
	}
	switch {
	case is[*compare.NoCommonEvent](err):
		return "check --event, or convert with --rename-event"
	case is[compare.NamelessRun](err):
		return "mkgmon symbolize can add them"
	case is[compare.AllIgnored](err):
		return "narrow --ignore"
	case is[compare.DoubtfulRise](err):
		return "repeat the runs with --old and --new or, if the machine's speed is steady, pass --quiet-machine"
	case is[compare.UnlikeStacks](err):
		return "record and convert all runs with the same flags"
	case is[match.ModelsDiffer](err), is[match.ModelUnknown](err):
		return "if they are one event, name it with convert --rename-event"
	}
	return ""
}

// limitAdvice follows the count of the rows that a table left out.
const limitAdvice = "--limit 0 shows all"

func reportAdvice(err error) string {
	none, isEmpty := errors.AsType[*profile.NothingSelectedError](err)
	noLines, lacksLines := errors.AsType[*annotate.NoLinesWarning](err)
	switch {
	case errors.Is(err, report.ErrNoCPUs), isEmpty && none.LacksCPUs():
		return "record with perf's --sample-cpu; the oldest hwpmc logs have none"
	case errors.Is(err, profile.ErrNoTimes):
		return "record with perf's --timestamp; hwpmc gives times only on x86"
	case is[*report.NoFunctionError](err):
		return "look for it with --match"
	case is[*report.AmbiguousError](err):
		return "give one of those names"
	case is[*annotate.NotFoundError](err):
		return "look for it with mkgmon report --match"
	case is[*annotate.UnsampledError](err):
		return "mkgmon report with the same flags shows where they are"
	case is[*annotate.AmbiguousError](err):
		return "give one of those names, and --image if need be"
	case lacksLines && noLines.Function == symtab.Unknown:
		return "mkgmon report --by address lists the samples of code without a name"
	case lacksLines:
		return "they need code built with -g, and a conversion without --no-lines or --no-stacks; --asm lists its instructions"
	case is[*annotate.NoSourceWarning](err), is[*annotate.ChangedSourceWarning](err):
		return "name a folder that has the built sources with --source"
	case is[*annotate.PairedByDistanceWarning](err):
		return "name them with --old-source and --source, or store them with --keep source"
	case is[*symbol.NoCodeError](err):
		return "supply it with --search or --sysroot, or leave out --asm"
	}
	return ""
}

func systemAdvice(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC) && !strings.Contains(err.Error(), "; "):
		return "free some space, or write to another disk"
	case errors.Is(err, syscall.EROFS), errors.Is(err, syscall.EACCES):
		return "check its permissions, or choose another path"
	}
	return ""
}
