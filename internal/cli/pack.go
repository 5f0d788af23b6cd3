package cli

import (
	"context"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
)

func packCommand() *command {
	return &command{
		Name: "pack", Usage: "put a log or a profile in one file, with all that is needed to read it elsewhere", ArgsUsage: "-o FILE LOG|PROFILE",
		Description: examples("FILE is a .tar.zst, which every command reads as it is. It has the binaries, debug files,\n"+
			"JIT maps, kallsyms and vdso that a conversion here would read, and is as private as they and the log are.",
			"mkgmon pack -o night.tar.zst perf.data"),
		Operands: []param{operand("LOG or PROFILE", readsInput)},
		Flags:    inputFlags(pathFlag("output o", writesFile, "", "write to `FILE`, or - for standard output")),
		Action:   action((*values).packOptions, runPack),
	}
}

type packOptions struct {
	path, file string
	input      collect.Options
}

func (v *values) packOptions() packOptions {
	o := packOptions{v.operands(1, 1)[0], v.path("output"), v.inputOptions()}
	if o.file == "" {
		v.failf("name the pack with -o, as in -o night.tar.zst")
	} else if isStdout(o.file) && terminalWidth(v.env.stdout.Writer) > 0 {
		v.failf("a pack is not text; name a file with -o, or pipe it on")
	}
	return o
}

func runPack(ctx context.Context, env *environment, o packOptions) error {
	if err := env.checkStdin(input.Source{Name: o.path}); err != nil {
		return err
	}
	draw, erase := env.progressBar()
	o.input.OnProgress = draw
	pack, err := input.NewPack(ctx, o.path, env.inputOptions(o.input))
	erase()
	if err != nil {
		return err
	}
	defer pack.Close()
	sources := []string{pack.Path}
	for _, m := range slices.Concat(pack.Input, pack.Files) {
		sources = append(sources, m.Path)
	}
	env.guard.reads(sources...)
	write := func(w io.Writer, _ int) error { return pack.Write(ctx, w) }
	if err := env.writeAfter(ctx, o.file, write, func() error { return nil }, sources...); err != nil {
		return err
	}
	listPack(env.console, o.path, pack)
	warnOfLogs(env.console, pack.Profile.Logs, pack.Warnings)
	warnOfImages(env.console, pack.Profile, pack.Notes)
	if !isStdout(o.file) {
		env.infof("Wrote %s. To read it, on any machine:", o.file)
		env.infof("  mkgmon report %s", operandFor(o.file))
	}
	return nil
}

func listPack(con *console, name string, pack *input.Pack) {
	whole := input.Member{Origin: name}
	for _, m := range pack.Input {
		whole.Size += m.Size
	}
	con.infof("Packed:")
	for _, m := range append([]input.Member{whole}, pack.Files...) {
		if m.Image != "" && m.Image != m.Origin {
			m.Origin += ", for " + m.Image
		}
		con.infof("  %9s  %s", humanize.IBytes(uint64(m.Size)), m.Origin)
	}
}
