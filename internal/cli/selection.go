package cli

import (
	"context"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/table"
)

func sampleSelectionFlags() []param {
	return under("Choosing samples:",
		textFlag("time", "", "keep only the time `FROM..TO` after the first sample, such as 1.5s..3s, 200ms.. or 50%..75%"),
		listFlag("pid", "keep only the process `PID`; repeatable"),
		listFlag("tid", "keep only the thread `TID`; repeatable"),
		listFlag("comm", "keep only processes and threads called `NAME`; repeatable"),
		listFlag("cpu", "keep only the CPUs in `LIST`, such as 0,2-3"),
	)
}

// sampleSelection returns what sampleSelectionFlags choose.
func (v *values) sampleSelection() profile.Selection {
	s := profile.Selection{PIDs: v.numbers("pid"), TIDs: v.numbers("tid"), CPUs: v.numbers("cpu"), Comms: v.names("comm")}
	if v.IsSet("time") {
		v.checkNotEmpty(argument{label: "each end of --time", text: strings.Replace(v.String("time"), "..", "", 1)})
		var err error
		s.Time, err = profile.ParseTimeRange(v.String("time"))
		if err != nil {
			v.reject("time", v.String("time"), err.Error())
		}
	}
	return s
}

// writeSelectedRows is writeRows, whose JSON also says what is selected.
func writeSelectedRows[Row any](ctx context.Context, env *environment, o output, s profile.Selection, rows []Row, forPeople func(io.Writer, int) error) error {
	if o.format != formatJSON {
		return writeRows(ctx, env, o, rows, forPeople)
	}
	fields := struct {
		Selection string `json:"selection,omitempty"`
	}{s.String()}
	return env.write(ctx, o.path, func(w io.Writer, _ int) error { return table.JSONWith(w, fields, rows) })
}
