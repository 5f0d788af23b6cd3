package cli

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/mkgmon/mkgmon/internal/logfile"
)

// progressInterval is also how long a job must take to get a bar at all.
const progressInterval = 150 * time.Millisecond

// showProgress draws a bar on a terminal, of the bytes that read counts, until
// stop is called.
func (con *console) showProgress(logs []string) (read *atomic.Int64, stop func()) {
	var total int64
	for _, path := range logs {
		total += logfile.Size(path)
	}
	if con.quiet || terminalWidth(con.stderr) == 0 || total == 0 {
		return nil, func() {}
	}
	read = new(atomic.Int64)
	bar := progressbar.NewOptions64(total+1, progressbar.OptionSetWriter(con.stderr), progressbar.OptionSetDescription("reading"),
		progressbar.OptionShowBytes(true), progressbar.OptionSetWidth(20))
	done := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ticks:
				_ = bar.Set64(min(read.Load(), total)) // a bar that cannot be drawn is no failure
			case <-done:
				_ = bar.Clear()
				return
			}
		}
	})
	return read, func() {
		close(done)
		drawing.Wait()
	}
}
