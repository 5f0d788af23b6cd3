package archive

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/internal/archive/backend/folder"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var codeOfBuild = profile.ExcerptGroup{Build: "b1", Kind: profile.Code}

func keeping(n Night, records profile.Records) Night {
	n.Profile = n.Profile.WithExcerpts([]profile.Excerpt{profile.NewExcerpt(codeOfBuild, records)})
	return n
}

// recordsIn returns the records of an entry, and how many its excerpts hold together.
func (p place) recordsIn(e Entry) (all profile.Records, stored int) {
	all = profile.Records{}
	p.must(Reading, func(a *Archive) error {
		dir, err := a.Profile(p.Context(), e)
		testenv.Check(p, err)
		for _, excerpt := range dir.Profile.Excerpts {
			records, err := excerpt.Records()
			testenv.Check(p, err)
			maps.Copy(all, records)
			stored += len(records)
		}
		return nil
	})
	return all, stored
}

func (p place) excerptFiles(e Entry) (excerpts []storedFile) {
	p.must(Reading, func(a *Archive) error {
		files, err := a.filesOf(p.Context(), e)
		for _, f := range files {
			if _, ok := profdir.ExcerptIn(profdir.File{Name: f.Name}); ok {
				excerpts = append(excerpts, f)
			}
		}
		return err
	})
	return excerpts
}

func TestAFurtherNightStoresOnlyTheFunctionsThatAreNew(t *testing.T) {
	onBoth(t, func(p place) {
		first := p.add(keeping(night(p, 1), profile.Records{"f": "1", "g": "2"}))
		second := p.add(keeping(night(p, 2), profile.Records{"g": "2", "h": "3"}))
		testenv.Equal(p, "kept", second.Kept, []profile.ExcerptKind{profile.Code})
		shared := p.excerptFiles(first.Entry)[0]
		files := p.excerptFiles(second.Entry)
		testenv.Equal(p, "shares the first's", len(files) == 2 && (files[0] == shared || files[1] == shared), true)
		testenv.Equal(p, "a retry gains", len(p.add(keeping(night(p, 2), profile.Records{"g": "2", "h": "3"})).Gained), 0)
		testenv.Equal(p, "a night that did not ask keeps", len(p.add(night(p, 3)).Kept), 0)
		_, err := p.prune(2, false)
		testenv.Check(p, err)
		records, stored := p.recordsIn(second.Entry)
		testenv.Equal(p, "records", records, profile.Records{"f": "1", "g": "2", "h": "3"})
		testenv.Equal(p, "stored", stored, 3)
		p.verified()
	})
}

func TestAnEntryGainsWhatIsKeptAndNeverLosesIt(t *testing.T) {
	p := inFolder(t)
	id := p.add(night(t, 1)).ID
	done := p.add(keeping(night(t, 1), profile.Records{"f": "1"}))
	testenv.Equal(t, "gained", done.Gained, []Aspect{"code"})
	testenv.Equal(t, "ID", done.ID, id)
	records, _ := p.recordsIn(p.add(night(t, 1)).Entry)
	testenv.Equal(t, "records", records, profile.Records{"f": "1"})
}

func TestAnExcerptIsReadOnlyWhenItIsNeeded(t *testing.T) {
	p := inFolder(t)
	first := p.add(keeping(night(t, 1), profile.Records{"f": "1"})).Entry
	testenv.Check(t, os.Remove(filepath.Join(p.files.(*folder.Folder).Dir, p.excerptFiles(first)[0].name())))
	p.must(Reading, func(a *Archive) error {
		dir, err := a.Profile(t.Context(), first)
		testenv.Check(t, err)
		_, err = dir.Profile.RecordsOf(codeOfBuild)
		testenv.Equal(t, "reading it finds the damage", isDamage(err), true)
		return nil
	})
	records, _ := p.recordsIn(p.add(keeping(night(t, 2), profile.Records{"f": "1", "g": "2"})).Entry)
	testenv.Equal(t, "the next night", records, profile.Records{"f": "1", "g": "2"})
}
