package symbol

import (
	"os"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestDebugDataThatWasInflatedAheadGivesTheSameLines(t *testing.T) {
	w := newWorkshop(t)
	w.sh("gcc -O2 -g -gz -o app $SRC/work.c", "gcc")
	want := w.name("app", locate.Options{})

	r, err := NewResolver(t.Context(), locate.Options{})
	testenv.Check(t, err)
	defer r.Close()
	request := locate.Request{Identity: image.Identity{Path: w.path("app")}, Origin: locate.Origin{System: "linux"}}
	request.Host, _ = os.Hostname()
	debugFile := r.Preload(t.Context(), request)
	testenv.Equal(t, "the debug file", debugFile, w.path("app"))
	r.InflateAhead(debugFile, make(chan struct{}))

	for range 2 { // as for two logs
		got := naming{table: want.table}
		got.Named, err = r.Name(t.Context(), request, false)
		testenv.Check(t, err)
		for _, l := range want.locations {
			got.locations = append(got.locations, &profile.Location{Anchor: l.Anchor, Offset: l.Offset})
		}
		r.AddLines(got.Named, got.locations)
		testenv.Equal(t, "lines", got.positions(), want.positions())
		testenv.Equal(t, "has lines", len(got.positions()) > 0, true)
	}
}
