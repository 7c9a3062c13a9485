package census

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

func TestTheCensusFindsJustTheBoxesThatAMapWould(t *testing.T) {
	beat := (&wire.Heartbeat{Attributes: wire.AppendAttributes(nil, &box.Attributes{})}).Append(nil)
	for _, ids := range []int{1, 7, 50, 3000} {
		random := rand.New(rand.NewPCG(1, uint64(ids)))
		s, present := New(time.Time{}, Config{HeartbeatRate: 1}), map[box.ID]bool{}
		s.Follow(&Directive{Version: 1, Shards: []box.Shards{box.AllShards}})
		for range 50_000 {
			n := random.IntN(ids)
			id := box.ID{byte(n), byte(n >> 8)}
			if position, known := s.index.find(id, s.boxes); known != present[id] || known && s.boxes[position].id != id {
				t.Fatalf("among %d ids, %s is known: %t, at %d", ids, id, known, position)
			}
			if present[id] = random.IntN(3) > 0; !present[id] {
				s.Forget(id)
			} else if err := s.Hear(id, beat); err != nil {
				t.Fatal(err)
			}
			if s.index.used != len(s.boxes) {
				t.Fatalf("the index counts %d of %d boxes", s.index.used, len(s.boxes))
			}
		}
	}
}
