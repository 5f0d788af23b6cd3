package profdir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// crossCheck compares whatever format 1 says twice, since only its compressed
// columns have checksums. The letters of a function's name are stored once, so
// a change to those cannot be noticed.
func (m Manifest) crossCheck(p *profile.Profile, companions []blob.Blob) error {
	derived := Dir{Profile: p, stored: &stored{format: m.Format, profile: p}}.Manifest()
	for i, e := range derived.Events {
		if said := m.Events[i].Samples; e.Samples != said {
			return fmt.Errorf("event %s has %d samples, but %s says %d", e.Name, e.Samples, ManifestName, said)
		}
	}
	ours, oursErr := asReadBack(Manifest{Events: derived.Events, Images: derived.Images})
	theirs, theirsErr := asReadBack(Manifest{Events: m.Events, Images: m.Images})
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	if !bytes.Equal(ours, theirs) {
		return fmt.Errorf("%s and the data disagree about its images or their counts", ManifestName)
	}
	for i, file := range companions {
		data, err := file.ReadAll(companion.MaxBytes)
		if err != nil {
			return err
		}
		if err := companion.CrossCheck(data); err != nil {
			return fmt.Errorf("%s: %w", m.Images[i].Symbols, err)
		}
	}
	return nil
}

// checkAgainstGmons notices a changed segment in a companion of format 1, which
// would move samples to other functions. Only the gmon files say again where they
// belong. Those of BSD are left out, since they are dense and may be huge.
func (d Dir) checkAgainstGmons(dir string) error {
	if d.Format() != 1 || d.Options.BSD {
		return nil
	}
	layout, err := gprof.NewLayout(d.Profile, d.Format())
	if err != nil {
		return err
	}
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		pathOf := func(img *profile.Image) string {
			path := filepath.Join(dir, names.gmon(e, img))
			if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
				return "" // a FIFO would block
			}
			return path
		}
		if img := layout.Misplaced(e, d.Options, pathOf); img != nil {
			return damaged("the profile", fmt.Errorf("%s and %s disagree about addresses", names.symbols(img), names.gmon(e, img)))
		}
	}
	return nil
}
