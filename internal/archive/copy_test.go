package archive

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/s3test"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func (p place) wantCopied(to place, copied, damaged int) {
	p.Helper()
	done, err := p.copyTo(to)
	testenv.Check(p, err)
	testenv.Equal(p, "copied and damaged", []int{len(done.Copied), len(done.Damaged)}, []int{copied, damaged})
}

func TestACopyHasTheSameBytesInEveryDirection(t *testing.T) {
	t.Parallel()
	chain := []place{inFolder(t), inFolder(t), inBucket(t, s3test.New(t)), inBucket(t, s3test.New(t)), inFolder(t)}
	chain[0].addDays(1, 2, 3)
	for i, to := range chain[1:] {
		chain[i].wantCopied(to, 3, 0)
		chain[i].wantCopied(to, 0, 0)
		testenv.Equal(t, "the copy", to.stored(), chain[0].stored())
	}
}

func TestCopySpreadsNoDamageAndRepairsTheTarget(t *testing.T) {
	onBoth(t, func(to place) {
		from := inFolder(to.T)
		entries := from.addDays(1, 2, 3)
		from.write(entries[0].Totals.name(), from.tree(objectsDir)[entries[1].Totals.name()])
		from.wantCopied(to, 2, 1)
		to.wantDays(2, 3)

		to.remove(entries[1].Totals.name())
		to.write(entryName(entries[2].ID), "{")
		from.wantCopied(to, 2, 1)
		to.wantDays(2, 3)
	})
}

func TestCopyRepairsAnObjectThatWasCutShort(t *testing.T) {
	onBoth(t, func(to place) {
		from := inFolder(to.T)
		cut := from.addDays(1, 2)[0].Totals.name()
		from.wantCopied(to, 2, 0)
		to.write(cut, from.tree(objectsDir)[cut][:10])
		from.wantCopied(to, 1, 0)
		to.wantDays(1, 2)
		from.wantCopied(to, 0, 0)
	})
}

func TestCopyKeepsTheBetterOfTwoCopiesOfANight(t *testing.T) {
	from, to := inFolder(t), inFolder(t)
	from.add(demo(t, everything&^hasTimeline))
	to.add(demo(t, hasStacks|hasTimeline))
	from.wantCopied(to, 1, 0)
	from.wantCopied(to, 0, 0)
	testenv.Equal(t, "what is stored", qualityOf(t, to.profile(to.add(demo(t, 0)).Entry).Profile), everything)
}
