package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

const siteSeries, siteNights, firstSlowNight = 20, 365, 300

// site publishes a year of a fleet, and then again with one more night of every series.
func (b *bench) site() error {
	nights, err := b.fleetYear().path()
	if err != nil {
		return err
	}
	publish := "mkgmon archive publish -q -a " + nights
	year := publish + " --until " + nightOf(siteNights-1).Format(time.DateOnly)
	if err := b.shell("rm -rf year-site; " + year + " -o year-site"); err != nil {
		return err
	}
	err = b.compare(nights, 0, contender{"archive publish", year + " -o out"},
		contender{"again, after one more night", "sh -ec 'cp -r year-site out; " + publish + " -o out'"})
	if err != nil {
		return err
	}
	first, err := os.Stat("year-site/index.html")
	if err != nil {
		return err
	}
	size, err := treeSize("year-site")
	fmt.Printf("\nThe site has %s, and its first page %s.\n", humanize.Bytes(uint64(size)), humanize.Bytes(uint64(first.Size())))
	return err
}

func nightOf(i int) time.Time { return time.Date(2020, 1, 1+i, 0, 0, 0, 0, time.UTC) }

// fleetYear is an archive whose series all have the nights of nightPool, each in another order. So no series has
// a night twice, and publish shares no work between series. Every fourth is slow from firstSlowNight on.
func (b *bench) fleetYear() input {
	return input{"fleet-year", func() error {
		const nights = siteNights + 1
		ctx := context.Background()
		pool, err := b.nightPool(ctx, nights, nights-firstSlowNight)
		if err != nil {
			return err
		}
		defer pool.Close()
		all, _, err := pool.Entries(ctx)
		if err != nil {
			return err
		}
		var entries []archive.Entry
		draw, usual, slow := rand.New(rand.NewPCG(3, 0)), all[:nights], all[nights:]
		for series := range siteSeries {
			for _, some := range [][]archive.Entry{usual, slow} {
				draw.Shuffle(len(some), func(i, j int) { some[i], some[j] = some[j], some[i] })
			}
			for night, e := range usual {
				if series%4 == 0 && night >= firstSlowNight {
					e = slow[night-firstSlowNight]
				}
				e.ID, e.Date, e.Labels = fmt.Sprintf("%016x", draw.Uint64()), nightOf(night), archive.Labels{"host": fmt.Sprint("web", series)}
				entries = append(entries, e)
			}
		}
		fleet, err := archive.Open(ctx, "new.data", archive.Adding)
		if err != nil {
			return err
		}
		defer fleet.Close()
		_, err = pool.CopyTo(ctx, fleet, entries)
		return err
	}}
}

// nightPool returns an archive of synthetic nights, each another random quarter of a real one, with its stacks.
// The slow ones come last. In them the busiest function costs four times as much.
func (b *bench) nightPool(ctx context.Context, usual, slow int) (*archive.Archive, error) {
	path, err := b.profileOf(b.smallLog()).path()
	if err != nil {
		return nil, err
	}
	dir, err := profdir.Open(path)
	if err != nil {
		return nil, err
	}
	whole := dir.Profile.WithoutTimeline()
	hottest := slices.MaxFunc(whole.Events[0].Self, func(a, b profile.SelfCost) int { return int(a.Samples) - int(b.Samples) })
	busiest := whole.Locations[hottest.Location].Func
	pool, err := archive.Open(ctx, profilesDir+"/night-pool", archive.Adding)
	if err != nil {
		return nil, err
	}
	return pool, parallel.For(ctx, runtime.GOMAXPROCS(0), usual+slow, func(i int) error {
		draw := rand.New(rand.NewPCG(2, uint64(i)))
		part, err := whole.Keep(ctx, func(s profile.Stack) bool {
			return draw.IntN(4) == 0 || i >= usual && whole.Locations[s.Frames[len(s.Frames)-1]].Func == busiest
		}, nil)
		if err != nil {
			return err
		}
		_, err = pool.Add(ctx, archive.Night{Dir: profdir.Dir{Profile: part}, Date: nightOf(i)})
		return err
	})
}
