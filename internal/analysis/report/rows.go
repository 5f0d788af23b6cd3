package report

import (
	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/process"
)

// The fields of these rows are a promise to users' scripts.

// A Row is the cost of an image or a function.
type Row struct {
	Event        string       `json:"event"`
	Image        string       `json:"image"`
	Function     string       `json:"function"`
	Samples      uint64       `json:"samples"`
	Weight       uint64       `json:"weight"`
	TotalSamples uint64       `json:"total_samples"`
	TotalWeight  uint64       `json:"total_weight"`
	Unit         process.Unit `json:"unit"`
	metric.Values
}

func newRow(e *profile.Event, f *view.Frame, self, total profile.Cost) Row {
	return Row{e.Name, f.Image, f.Function, self.Samples, self.Weight, total.Samples, total.Weight, e.Unit, metric.Values{}}
}

// A LineRow is a Row with its source position.
type LineRow struct {
	Row
	File string `json:"file"`
	Line uint32 `json:"line"`
}

// An AddressRow is a LineRow with its address.
type AddressRow struct {
	LineRow
	Address string `json:"address"`
	Calls   uint64 `json:"-"` // for a CallRow or a LineCallRow
}

// A CallRow is a Row of a gmon.out, with the calls that the program counted.
type CallRow struct {
	Row
	Calls uint64 `json:"calls"`
}

// A LineCallRow is the same for a LineRow.
type LineCallRow struct {
	LineRow
	Calls uint64 `json:"calls"`
}

// A TreeRow is a node of a call tree. Its parent is the last row before it of a lesser depth.
type TreeRow struct {
	LineRow
	Depth int `json:"depth"`
	// Folded is how many small branches the row stands for, or 0 if it is one frame.
	Folded int `json:"folded"`
}

// A TaskCost is what every row of a task has.
type TaskCost struct {
	Event   string       `json:"event"`
	Samples uint64       `json:"samples"`
	Weight  uint64       `json:"weight"`
	Unit    process.Unit `json:"unit"`
	metric.Values
}

// A CommRow is the cost of the threads of one name.
type CommRow struct {
	TaskCost
	Comm string `json:"comm"`
}

// A ProcessRow is the cost of a process, whose name is Comm.
type ProcessRow struct {
	CommRow
	PID int32 `json:"pid"`
}

// A ThreadRow is the cost of a thread, whose name is Comm.
type ThreadRow struct {
	ProcessRow
	TID     int32  `json:"tid"`
	Process string `json:"process"`
}

// A CPURow is the cost on one CPU, which is -1 if it was not recorded.
type CPURow struct {
	TaskCost
	CPU int32 `json:"cpu"`
}

// A TaskRow has the fields of any of those four.
type TaskRow struct {
	ThreadRow
	CPU int32
}
