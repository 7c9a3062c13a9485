package deepg_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/box"
)

func require(t testing.TB, expression string) box.Requirements {
	t.Helper()
	requirements, err := box.ParseRequirements(expression)
	if err != nil {
		t.Fatal(err)
	}
	return requirements
}

func newIndex(t testing.TB, scale box.Scale, primary string) *deepg.Index[int] {
	t.Helper()
	index, err := deepg.NewIndex[int](scale, primary)
	if err != nil {
		t.Fatal(err)
	}
	return index
}

func offering(cpu, mem float64) *box.Attributes {
	return &box.Attributes{Arch: "arm64", Numbers: map[string]float64{box.CPU: cpu, box.Memory: mem}}
}

func TestTable41(t *testing.T) {
	type result = deepg.Result[int]
	nodes := [][2]float64{{1, 3}, {7, 4}, {3, 2}, {4, 1}, {6, 3}, {4, 2}, {5, 3}, {5, 4}, {2, 3}, {7, 4}}
	for _, c := range []struct {
		name, primary, query string
		count                int
		want                 result
	}{
		// Unpruned, the paper examines six nodes on the way to node 8.
		{"the paper's query", "cpu", "cpu>=1,mem>=4", 1,
			result{Outcome: deepg.Slack, Boxes: []int{8}, Sum: 5, Slack: 4, Examined: 1, Discarded: 1, NOP: 6}},
		{"exact", "cpu", "cpu>=3,mem>=2", 1,
			result{Outcome: deepg.Exact, Boxes: []int{3}, Sum: 5, Examined: 1, Discarded: 1, NOP: 6}},
		{"failure", "cpu", "cpu>=2,mem>=5", 1,
			result{Outcome: deepg.None, Boxes: []int{}, Sum: 7, Discarded: 5, NOP: 8}},
		{"best four", "cpu", "cpu>=5,mem>=3", 4,
			result{Outcome: deepg.Slack, Boxes: []int{7, 8, 5, 2}, Sum: 8, Slack: 3, Examined: 4, Discarded: 5, NOP: 9}},
		{"best four by memory", "mem", "cpu>=5,mem>=3", 4,
			result{Outcome: deepg.Slack, Boxes: []int{7, 5, 8, 2}, Sum: 8, Slack: 3, Examined: 4, Discarded: 5, NOP: 9}},
		{"range", "cpu", "cpu>=3,cpu<=4,mem<=2", 9,
			result{Outcome: deepg.Slack, Boxes: []int{3, 4, 6}, Sum: 3, Slack: 3, Examined: 3, NOP: 4}},
		{"static attribute", "cpu", "cpu>=7,mem>=4,arch=mipsle", 1,
			result{Outcome: deepg.None, Boxes: []int{}, Sum: 11, Examined: 1, Discarded: 8, NOP: 12}},
	} {
		t.Run(c.name, func(t *testing.T) {
			index := newIndex(t, box.Scale{box.CPU: 1, box.Memory: 1}, c.primary)
			for i, node := range nodes {
				index.Set(i+1, offering(node[0], node[1]))
			}
			if diff := gocmp.Diff(c.want, index.Find(require(t, c.query), c.count)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRoundingNeitherAdmitsNorHides(t *testing.T) {
	index := newIndex(t, box.Scale{box.CPU: 1000, box.Memory: 1024}, "")
	index.Set(1, offering(1999, 600))
	index.Set(2, offering(1499, 512))
	index.Set(3, offering(1500, 600))
	index.Set(4, offering(1500, 512))
	if got := index.Find(require(t, "cpu>=1500,mem>=512"), 9).Boxes; !slices.Equal(got, []int{4, 3, 1}) {
		t.Errorf("found %v, want 4, 3, 1", got)
	}
}

func TestAgreesWithBruteForce(t *testing.T) {
	names := []string{box.CPU, box.Memory, box.Bandwidth, "usb"}
	arches := []string{"arm", "arm64", "mipsle"}
	operators := []string{">=", ">=", ">=", ">", "<=", "<", "=", "!="}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		spread := 3 + random.IntN(40)
		value := func() float64 { return float64(random.IntN(spread)-1) / 10 }
		scale := box.Scale{}
		for _, name := range names[:1+random.IntN(4)] {
			scale[name] = []float64{0.1, 0.3, 1, 1e-9}[random.IntN(4)]
		}
		primary := names[random.IntN(len(scale))]
		index, present := newIndex(t, scale, primary), map[int]*box.Attributes{}

		for range 1000 {
			key := random.IntN(150)
			if random.IntN(3) == 0 {
				index.Remove(key)
				delete(present, key)
				continue
			}
			a := &box.Attributes{Arch: arches[random.IntN(3)], Numbers: map[string]float64{}}
			for _, name := range names[:3+random.IntN(2)] {
				a.Numbers[name] = value()
			}
			index.Set(key, a)
			present[key] = a

			terms := []string{[]string{"", "", "arch=arm", "arch!=arm"}[random.IntN(4)]}
			for range random.IntN(5) {
				terms = append(terms, fmt.Sprint(names[random.IntN(4)], operators[random.IntN(8)], value()))
			}
			query, count := require(t, strings.Join(terms, ",")), 1+random.IntN(3)*random.IntN(30)
			if err := checkAnswer(index.Find(query, count), present, scale, primary, query, count); err != nil || index.Len() != len(present) {
				t.Fatalf("seed %d, %v among %d of %d boxes: %v", seed, query, index.Len(), len(present), err)
			}
		}
	}
}

func checkAnswer(got deepg.Result[int], present map[int]*box.Attributes, scale box.Scale, primary string, query box.Requirements, count int) error {
	weaker := func(i, j int) int {
		a, b := present[i], present[j]
		return cmp.Or(cmp.Compare(scale.Sum(a), scale.Sum(b)), cmp.Compare(a.Numbers[primary], b.Numbers[primary]))
	}
	var want []int
	discarded := 0
	for key, a := range present {
		if query.MetBy(a) {
			want = append(want, key)
		}
		if scale.Sum(a) < got.Sum {
			discarded++
		}
	}
	slices.SortFunc(want, weaker)
	want = want[:min(count, len(want))]
	if len(got.Boxes) != len(want) || got.Discarded != discarded || (got.Outcome == deepg.None) != (len(want) == 0) {
		return fmt.Errorf("got %+v, want boxes %v and %d discarded", got, want, discarded)
	}
	for i, key := range got.Boxes {
		if present[key] == nil || !query.MetBy(present[key]) || weaker(key, want[i]) != 0 || slices.Index(got.Boxes, key) != i {
			return fmt.Errorf("got %v, want %v", got.Boxes, want)
		}
		if i == len(want)-1 && got.Sum+got.Slack != scale.Sum(present[key]) {
			return fmt.Errorf("got %+v, but the last box has sum %d", got, scale.Sum(present[key]))
		}
	}
	return nil
}

func TestFitScale(t *testing.T) {
	boxes := []*box.Attributes{offering(600, 1), offering(1000, 4), offering(1e30, 2)}
	boxes[0].Numbers["load"] = 0.5
	want := box.Scale{box.CPU: 64, box.Memory: 1, "load": 0.0625}
	if got := deepg.FitScale(nil, slices.Values(boxes)); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBadScalesAreRefused(t *testing.T) {
	wide := box.Scale{}
	for i := range deepg.MaxAttributes + 1 {
		wide[fmt.Sprint("a", i)] = 1
	}
	for want, scale := range map[string]box.Scale{"above 0": {"a0": math.NaN()}, "has no unit": {box.CPU: 1}, "at most 8": wide} {
		if _, err := deepg.NewIndex[int](scale, "a0"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", scale, err, want)
		}
	}
}
