package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/render/dump"
	"github.com/mkgmon/mkgmon/process"
)

func dumpCommand() *command {
	return &command{
		Name: "dump", Usage: "print every record of a log", ArgsUsage: "LOG",
		Description: examples("Records come in file order. Those of an hwpmc log are in pmcstat's text form.", "mkgmon dump --json perf.data | head"),
		Operands:    []param{operand("LOG", readsInput)},
		Flags:       append([]param{boolFlag("json", "print a JSON object on each line")}, logFlags()...),
		Action:      action((*values).dumpOptions, runDump),
	}
}

type dumpOptions struct {
	dump.Options
	path string
}

func (v *values) dumpOptions() dumpOptions {
	path, log := v.operands(1, 1)[0], v.logOptions()
	return dumpOptions{dump.Options{JSON: v.Bool("json"), PMCVersion: log.PMCVersion, PMCWordSize: log.PMCWordSize, Limits: log.Limits}, path}
}

func runDump(ctx context.Context, env *environment, o dumpOptions) error {
	u, err := input.Unpack(ctx, o.path, env.inputOptions(collect.Options{Limits: o.Limits, PMCVersion: o.PMCVersion, PMCWordSize: o.PMCWordSize}))
	if err != nil {
		return err
	}
	defer u.Close()
	o.PMCVersion, o.PMCWordSize = u.Options.PMCVersion, u.Options.PMCWordSize
	log, err := logfile.Open(ctx, u.Path, logfile.Options{Stdin: u.Options.Stdin, Limits: o.Limits})
	if err != nil {
		return fmt.Errorf("%s: %w", o.path, err)
	}
	defer log.Close()
	err = env.write(ctx, "-", func(w io.Writer, _ int) error { return dump.Log(ctx, w, log, o.Options) })
	if _, isDamage := errors.AsType[*process.DamageError](err); isDamage || err == nil && log.Damage != nil {
		env.warnf("%s is incomplete: %v", o.path, cmp.Or(err, log.Damage))
	} else if err != nil {
		return fmt.Errorf("%s: %w", o.path, err)
	}
	return nil
}
