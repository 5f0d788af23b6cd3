package companion

import (
	"bytes"
	"debug/elf"
	"errors"
)

var errDisagrees = errors.New("its symbols disagree with its section " + exactSectionName)

// CrossCheck returns an error unless the ELF symbols of a companion are those
// that follow from its table.
func CrossCheck(companion []byte) error {
	t, err := Parse(companion)
	if err != nil {
		return err
	}
	theirs, theirsErr := symbolsOf(companion)
	ours, oursErr := symbolsOf(Build(t))
	if errors.Join(theirsErr, oursErr) != nil || len(ours) != len(theirs) {
		return errDisagrees
	}
	exactNamesEnd := 1
	for _, f := range t.Funcs {
		exactNamesEnd += len(f.Name) + 1
	}
	const nameBytes = 4 // with which a symbol starts
	size := (&elfWriter{Target: t.Target}).symbolSize()
	for at := 0; at < len(ours); at += size {
		from := at
		if int64(t.Target.ByteOrder().Uint32(theirs[at:])) >= int64(exactNamesEnd) {
			from += nameBytes // a name that was made safe for gprof may be spelled otherwise today
		}
		if !bytes.Equal(ours[from:at+size], theirs[from:at+size]) {
			return errDisagrees
		}
	}
	return nil
}

// symbolsOf takes a companion that Parse accepts.
func symbolsOf(companion []byte) ([]byte, error) {
	file, err := elf.NewFile(bytes.NewReader(companion))
	if err != nil {
		return nil, err
	}
	s := file.Sections[sectionSymtab]
	if s.Offset > uint64(len(companion)) || s.FileSize > uint64(len(companion))-s.Offset {
		return nil, errDisagrees
	}
	return companion[s.Offset:][:s.FileSize], nil
}
