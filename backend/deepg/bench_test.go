package deepg_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
)

var benchNames = [4]string{box.CPU, box.Memory, box.Bandwidth, box.Cores}

type vector [4]uint16

// correlated draws attributes that are a box's uniform quality plus noise. Any
// two correlate at about 0.85.
func correlated(random *rand.Rand, levels int) (v vector) {
	quality := random.Float64()
	for i := range v {
		v[i] = uint16(min(max((quality+0.12*random.NormFloat64())*float64(levels), 0), float64(levels-1)))
	}
	return v
}

func (v vector) attributes() *box.Attributes {
	numbers := make(map[string]float64, len(v))
	for i, name := range benchNames {
		numbers[name] = float64(v[i])
	}
	return &box.Attributes{Arch: "arm64", Numbers: numbers}
}

func (v vector) requirements() (all box.Requirements) {
	for i, name := range benchNames {
		all = append(all, box.Condition{Name: name, Operator: box.AtLeast, Number: float64(v[i])})
	}
	return all
}

// query is lower bounds, and upper ones for a range query.
type query struct {
	low, high    vector
	requirements box.Requirements
}

// scan is the baseline: best fit over a packed array, with no map or pointer.
func scan(boxes []vector, q query) (best int) {
	best = math.MaxInt
	low, high := q.low, q.high
	for _, v := range boxes {
		if sum := int(v[0]) + int(v[1]) + int(v[2]) + int(v[3]); sum < best &&
			v[0] >= low[0] && v[1] >= low[1] && v[2] >= low[2] && v[3] >= low[3] &&
			v[0] <= high[0] && v[1] <= high[1] && v[2] <= high[2] && v[3] <= high[3] {
			best = sum
		}
	}
	return best
}

// queries draws each lower bound uniformly, so most ask for lopsided boxes. With
// 16 levels some box is strongest in everything and meets them all, so failing
// queries also bound one attribute from above.
func queries(random *rand.Rand, index *deepg.Index[int], levels int, failing bool) (all []query) {
	for len(all) < 64 {
		var q query
		for i := range q.low {
			q.low[i], q.high[i] = uint16(random.IntN(levels)), math.MaxUint16
		}
		q.requirements = q.low.requirements()
		if i := random.IntN(len(q.low)); failing {
			q.high[i] = q.low[i]
			q.requirements[i].Operator = box.Equal
		}
		if (index.Find(q.requirements, 1).Outcome == deepg.None) == failing {
			all = append(all, q)
		}
	}
	return all
}

func BenchmarkMillion(b *testing.B) {
	for _, levels := range []int{16, 1000} {
		b.Run(fmt.Sprint(levels, "-levels"), func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			index := newIndex(b, box.Scale{box.CPU: 1, box.Memory: 1, box.Bandwidth: 1, box.Cores: 1}, "")
			boxes, offers := make([]vector, 1e6), make([]*box.Attributes, 1e6)
			shared := map[vector]*box.Attributes{} // as the census shares them
			for i := range boxes {
				if boxes[i] = correlated(random, levels); shared[boxes[i]] == nil {
					shared[boxes[i]] = boxes[i].attributes()
				}
				offers[i] = shared[boxes[i]]
				index.Set(i, offers[i])
			}
			b.Run("satisfiable", func(b *testing.B) { compare(b, index, boxes, queries(random, index, levels, false)) })
			b.Run("failing", func(b *testing.B) { compare(b, index, boxes, queries(random, index, levels, true)) })
			b.Run("update", func(b *testing.B) {
				for b.Loop() { // a leave, a join and a change
					key := random.IntN(len(offers))
					index.Remove(key)
					index.Set(key, offers[random.IntN(len(offers))])
					index.Set(random.IntN(len(offers)), offers[random.IntN(len(offers))])
				}
				b.ReportMetric(3*float64(b.N)/b.Elapsed().Seconds(), "updates/s")
			})
		})
	}
}

func compare(b *testing.B, index *deepg.Index[int], boxes []vector, all []query) {
	start := time.Now()
	best := make([]int, len(all))
	for i, q := range all {
		best[i] = scan(boxes, q)
	}
	scanTime := time.Since(start).Seconds() / float64(len(all))

	i, examined := 0, 0
	for b.Loop() {
		found := index.Find(all[i].requirements, 1)
		if (found.Outcome == deepg.None) != (best[i] == math.MaxInt) || found.Outcome != deepg.None && int(found.Sum+found.Slack) != best[i] {
			b.Fatalf("%v: found %+v, the scan a sum of %d", all[i].requirements, found, best[i])
		}
		i, examined = (i+1)%len(all), examined+found.Examined
	}
	b.ReportMetric(scanTime*1e9, "scan-ns/op")
	b.ReportMetric(scanTime*float64(b.N)/b.Elapsed().Seconds(), "x-scan")
	b.ReportMetric(float64(examined)/float64(b.N), "examined/op")
}
