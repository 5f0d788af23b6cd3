package trend

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func levelCost(values, heights []float64) float64 {
	least := math.Inf(1)
	for _, height := range heights {
		var cost float64
		for _, value := range values {
			cost += loss(value, height)
		}
		least = min(least, cost)
	}
	return least
}

func lastLevelCost(values, heights []float64) float64 {
	if len(values) < minLevel {
		heights = []float64{(values[0] + values[1]) / 2}
	}
	return levelCost(values, heights)
}

// leastCost tries every partition.
func leastCost(values, heights []float64) float64 {
	least := lastLevelCost(values, heights)
	for first := minLevel; first <= len(values)-(minLevel-1); first++ {
		least = min(least, levelCost(values[:first], heights)+penalty+leastCost(values[first:], heights))
	}
	return least
}

func TestThePartitionIsTheCheapestThereIs(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		values, height := make([]float64, minLevel+random.IntN(12)), 0.0
		for i := range values {
			if random.IntN(4) == 0 {
				height = 10 * random.Float64()
			}
			values[i] = height + random.NormFloat64()
		}
		heights, levels := heightsOf(values), partition(values)
		cost := lastLevelCost(values[levels[len(levels)-1].From:], heights)
		for _, l := range slices.Backward(levels[:len(levels)-1]) {
			cost += penalty + levelCost(values[l.From:l.To], heights)
		}
		if least := leastCost(values, heights); math.Abs(cost-least) > 1e-9 {
			t.Fatalf("%.2f: %v costs %g, but %g is possible", values, levels, cost, least)
		}
	}
}
