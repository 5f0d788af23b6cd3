package perfrecord_test

import (
	"bytes"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// Without a queue there is one buffer, so reading on overwrites a record's header.
func TestARecordThatStraddlesTwoReadsKeepsItsHeader(t *testing.T) {
	const futureType, records = 60, 2000
	log := synth.NewPerf()
	for misc := range records {
		log.Record(futureType, misc, 7, make([]byte, 1000))
	}
	opened, err := perfrecord.OpenPipe(bytes.NewReader(log.Pipe()), limit.Set{})
	testenv.Check(t, err)
	seen := 0
	testenv.Check(t, opened.Scan(nil, func(item *perfrecord.Item) error {
		if item.Type == futureType {
			testenv.Equal(t, "misc", int(item.Misc), seen)
			seen++
		}
		return nil
	}))
	testenv.Equal(t, "records", seen, records)
}
