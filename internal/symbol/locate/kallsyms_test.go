package locate

import (
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAKallsymsIsVerifiedOnlyByWhereItWasFound(t *testing.T) {
	dir := t.TempDir()
	for _, c := range []struct {
		file, log string
		options   Options
		want      string
	}{
		{"given", "", Options{Kallsyms: dir + "/given"}, "unverified"},
		{"cache/.build-id/aa/" + idA[2:] + "/kallsyms", "", Options{BuildIDDir: dir + "/cache"}, "verified"},
		{"perf.data/kcore_dir/kallsyms", dir + "/perf.data", Options{}, "verified"},
	} {
		file := testenv.WriteFile(t, dir, c.file, []byte("ffffffff9a000000 T _text\n"))
		c.options.hostRoot = mockHost(t)
		request := Request{Identity: image.KernelIdentity(""), Origin: Origin{System: "linux", KernelID: idA, Log: c.log}}
		found := newLocator(t, c.options).Find(t.Context(), request)
		testenv.Equal(t, c.file, []string{found.Kallsyms, found.Status.String()}, []string{file, c.want})
	}
}
