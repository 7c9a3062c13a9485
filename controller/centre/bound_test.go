package centre

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/internal/wire"
)

// unevenCells returns censuses of very different sizes, whose boxes have a few strengths.
func unevenCells(random *rand.Rand, order wire.Order) (cells []*census.Census, ranks []wire.Rank) {
	for range 1 + random.IntN(6) {
		c := census.New(time.Time{}, census.Config{HeartbeatRate: 1})
		c.Follow(&census.Directive{Version: 1, Shards: []box.Shards{box.AllShards}})
		strengths := 1 + random.IntN(3)
		for range random.IntN(1 << random.IntN(16)) {
			var id box.ID
			binary.BigEndian.PutUint64(id[:], random.Uint64())
			attributes := &box.Attributes{Numbers: map[string]float64{box.CPU: float64(random.IntN(strengths))}}
			_ = c.Hear(id, (&wire.Heartbeat{Attributes: wire.AppendAttributes(nil, attributes)}).Append(nil))
			ranks = append(ranks, wire.Rank{Strength: order.Scale.Sum(attributes), Ticket: wire.TicketOf(order.Instance, id)})
		}
		cells = append(cells, c)
	}
	return cells, ranks
}

func TestTheBoundHasExactlySoManyBoxesBelowIt(t *testing.T) {
	order := wire.Order{Instance: uuid.UUID{1}, Scale: box.Scale{box.CPU: 1}, Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: {1}}}}
	for seed := range uint64(30) {
		random, version := rand.New(rand.NewPCG(seed, 0)), uint64(1)
		cells, ranks := unevenCells(random, order)
		for _, count := range []int{0, 1, random.IntN(len(ranks) + 1), max(len(ranks)-1, 0), len(ranks), len(ranks) + 1} {
			low, high, found, rounds := wire.Rank{}, wire.AnyRank, false, 0
			for ; !found && rounds < maxRounds; rounds++ {
				version++
				var answers []*census.Answer
				for _, c := range cells {
					c.Follow(&census.Directive{
						Version: version, Shards: []box.Shards{box.AllShards}, Orders: []census.Order{{Order: order}},
						Step: census.Step{ID: version, Kind: census.RankEligible, Instance: order.Instance, Low: low, High: high, Limit: minSamples},
					})
					answers = append(answers, c.Report().Answer)
				}
				low, high, found = narrow(low, high, count, answers, false)
			}
			below := 0
			for _, rank := range ranks {
				if rank.Below(low) {
					below++
				}
			}
			if !found || below != min(count, len(ranks)) || rounds > 7 {
				t.Errorf("seed %d: for %d of %d boxes the bound has %d below it, after %d rounds", seed, count, len(ranks), below, rounds)
			}
		}
	}
}
