package noise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheMedianIsTheMiddleOfTheSortedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		values := make([]float64, 1+random.IntN(20))
		for i := range values {
			values[i] = float64(random.IntN(12))
		}
		sorted := slices.Sorted(slices.Values(values))
		if got, want := Median(values), (sorted[(len(values)-1)/2]+sorted[len(values)/2])/2; got != want {
			t.Fatalf("the median of %v is %v, not %v", values, want, got)
		}
	}
}

func poisson(mean float64, random *rand.Rand) (count float64) {
	for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
		count++
	}
	return count
}

func TestStabilizedWeightsHaveADeviationOfOne(t *testing.T) {
	m, random := Model{Period: 250, Spread: 0.1}, rand.New(rand.NewPCG(1, 2))
	for _, samples := range []float64{10, 100, 1000} {
		const draws = 1000
		var squares float64
		for range draws {
			weight := m.Period * poisson(samples*(1+m.Spread*random.NormFloat64()), random)
			distance := m.Stabilize(weight) - m.Stabilize(m.Period*samples)
			squares += distance * distance
			if back := m.Weight(m.Stabilize(weight)); math.Abs(back-weight) > 1e-3 {
				t.Fatalf("%g comes back as %g", weight, back)
			}
		}
		if deviation := math.Sqrt(squares / draws); math.Abs(deviation-1) > 0.1 {
			t.Errorf("%g samples: the deviation is %.2f", samples, deviation)
		}
	}
}

func TestTheFactorIsWhatMostFunctionsAgreeOn(t *testing.T) {
	for name, c := range map[string]struct {
		baseline, now []float64
		want          float64
	}{
		"one function outweighs the rest": {[]float64{9000, 400, 300, 300}, []float64{30000, 520, 390, 390}, 1.3},
		"two functions disagree":          {[]float64{1000, 1000}, []float64{1100, 2000}, 1.1},
		"one of two rises a little":       {[]float64{1000, 1000}, []float64{1000, 1200}, 1},
		"one of three rises a little":     {[]float64{1000, 1000, 1000}, []float64{1100, 1100, 1300}, 1.1},
		"three disagree":                  {[]float64{1000, 1000, 1000}, []float64{1000, 1500, 2500}, 1},
		"all are too rare to vote alone":  {[]float64{2, 3, 1, 4}, []float64{5, 1, 6, 3}, 1.5},
	} {
		var p Ratios
		total := func(weights []float64) Mean { return Mean{Average(weights) * float64(len(weights)), 1, 1} }
		p.Start(total(c.baseline), total(c.now))
		for i := range c.baseline {
			p.Add(c.baseline[i], c.now[i])
		}
		if got := p.Factor(); math.Abs(got-c.want) > 1e-6 {
			t.Errorf("%s: the factor is %g, want %g", name, got, c.want)
		}
	}
}

func TestTurnsAgreeAsInTheExactSignedRankTest(t *testing.T) {
	for turns, critical := range map[int]int{3: 0, 4: 0, 5: 1, 6: 2, 7: 4, 8: 6} {
		for rank := 1; rank <= turns; rank++ {
			ratios := make([]float64, turns)
			for i := range ratios {
				ratios[i] = 1 + float64(i+1)/10
			}
			ratios[rank-1] = 1 / ratios[rank-1]
			if got := TurnsAgree(ratios); got != (rank <= critical) {
				t.Errorf("%d turns, of which rank %d is faster: %v", turns, rank, got)
			}
		}
	}
}
