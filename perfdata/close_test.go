package perfdata_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"testing"
	"testing/synctest"

	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/perfdata"
	"github.com/mkgmon/mkgmon/process"
)

func TestNoEventComesAfterClose(t *testing.T) {
	log := synth.NewPerf(synth.CPUClock).Sample(7, 1).Sample(7, 2).Bytes()
	r, err := perfdata.NewReader(bytes.NewReader(log), int64(len(log)), perfdata.Options{})
	testenv.Check(t, err)
	var e process.Event
	testenv.Check(t, r.Next(&e))
	testenv.Check(t, r.Close())
	testenv.Equal(t, "closed", errors.Is(r.Next(&e), fs.ErrClosed), true)
}

func TestCloseEndsTheReadingOfAStalledPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled, w := io.Pipe()
		defer w.Close()
		log := synth.NewPerf(synth.CPUClock).Sample(7, 1).Pipe()
		r, err := perfdata.NewPipeReader(io.MultiReader(bytes.NewReader(log), stalled), perfdata.Options{})
		testenv.Check(t, err)
		ended := make(chan error)
		go func() { ended <- r.Next(new(process.Event)) }()
		synctest.Wait()
		testenv.Check(t, r.Close())
		testenv.Equal(t, "closed", errors.Is(<-ended, fs.ErrClosed), true)

		_, err = w.Write([]byte{9}) // for the read that was under way
		testenv.Check(t, err)
		go func() {
			_, err := w.Write([]byte{0})
			ended <- err
		}()
		synctest.Wait()
		testenv.Check(t, w.Close())
		testenv.Equal(t, "a later write went unread", errors.Is(<-ended, io.ErrClosedPipe), true)
	})
}

func TestAStalledPipeHoldsBackFewOfItsSamples(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stalled, w := io.Pipe()
		defer w.Close()
		log := synth.NewPerf(synth.Event{Name: "cycles", RegMask: 1})
		const samples, mayWait = 1300, 300 // of 8 KiB each
		for range samples {
			log.Take(synth.Sample{Mode: synth.User, PID: 7, Regs: []uint64{1}, Stack: make([]byte, 8<<10)}).Round()
		}
		r, err := perfdata.NewPipeReader(io.MultiReader(bytes.NewReader(log.Pipe()), stalled), perfdata.Options{})
		testenv.Check(t, err)
		defer r.Close()
		for range samples - mayWait {
			testenv.Check(t, r.Next(new(process.Event))) // synctest fails if this would block
		}
	})
}
