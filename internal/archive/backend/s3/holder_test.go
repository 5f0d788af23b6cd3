package s3

import (
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestOnlyTheOldFilesOfDeadHoldersAreRemoved(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	alive, dead, justDied, notOurs := rand.Text(), rand.Text(), rand.Text(), "notes"
	defer newHolderFile(alive).close(true)
	for _, token := range []string{dead, justDied, notOurs} {
		newHolderFile(token).close(false)
	}
	for _, token := range []string{alive, dead, notOurs} {
		testenv.Check(t, os.Chtimes(holderPath(token), time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	removeOldHolderFiles(time.Hour)
	want := slices.Values([]string{holderPrefix + alive, holderPrefix + justDied, holderPrefix + notOurs})
	testenv.Equal(t, "files", slices.Sorted(maps.Keys(testenv.Tree(t, dir))), slices.Sorted(want))
}
