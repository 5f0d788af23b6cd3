package export

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestCallgraphIsPmcstatsTextWithNamesAsOneWord(t *testing.T) {
	p := profiletest.New().Stack(19, "main", "_Znwm", "/lib/libc.so.6!malloc").Stack(1, "main", "/lib/libc.so.6!malloc").
		Stack(5, "_ZN12_GLOBAL__N_11aEv").Build(t)
	testenv.Equal(t, "text", exported(t, ofOne(Callgraph), p), `@ cpu-clock [25 samples]

80.00%  [20]       malloc @ /lib/libc.so.6
 95.00%  [19]        operator_new(unsigned_long) @ /bin/app
  100.0%  [19]         main
 05.00%  [1]         main

20.00%  [5]        (anonymous_namespace)::a() @ /bin/app

`)
}

func TestCallgraphHasEveryPathOfCallersOnce(t *testing.T) {
	p, samples := randomProfile(t, 4)
	want := counts{}
	for _, s := range samples {
		var path string
		for _, frame := range slices.Backward(s.frames) {
			path += frame + ";"
			want[path]++
		}
	}
	got := counts{}
	var path []string
	for _, m := range regexp.MustCompile(`(?m)^( *)[\d.]+%\s+\[(\d+)\]\s*(\S+)`).FindAllStringSubmatch(exported(t, ofOne(Callgraph), p), -1) {
		path = append(path[:len(m[1])], m[3]+";")
		got[strings.Join(path, "")], _ = strconv.ParseUint(m[2], 10, 64)
	}
	testenv.Equal(t, "samples", got, want)
}
