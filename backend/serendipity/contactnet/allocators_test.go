package contactnet

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// At this bandwidth a byte takes a second.
const bytePerSecond = 8

func contact(a, b int, start, end time.Duration) Contact {
	return Contact{a, b, start * time.Second, end * time.Second}
}

func randomContacts(random *rand.Rand, nodes int) (contacts []Contact) {
	for range 15 * nodes {
		start := time.Duration(random.IntN(400))
		contacts = append(contacts, contact(random.IntN(nodes), random.IntN(nodes), start, start+time.Duration(random.IntN(15))))
	}
	return contacts
}

func TestPlanJoinsContacts(t *testing.T) {
	plan := NewContactPlan(3, []Contact{
		contact(1, 0, 5, 9), contact(0, 1, 0, 6), contact(0, 1, 9, 12), contact(0, 1, 1, 2),
		contact(0, 2, 3, 3), contact(2, 2, 0, 9), contact(0, 1, 13, 14), contact(2, 1, 4, 5),
	}, bytePerSecond)
	want := []Contact{contact(0, 1, 0, 12), contact(1, 2, 4, 5), contact(0, 1, 13, 14)}
	if !slices.Equal(plan.Contacts(), want) {
		t.Errorf("contacts %v, want %v", plan.Contacts(), want)
	}
}

func TestArrivalAgreesWithBellmanFord(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		const nodes = 8
		plan := NewContactPlan(nodes, randomContacts(random, nodes), bytePerSecond)
		ready, bytes := time.Duration(random.IntN(400))*time.Second, 1+random.Int64N(9)
		want := slices.Repeat([]time.Duration{Never}, nodes)
		want[0] = ready
		for range nodes {
			for _, c := range plan.Contacts() {
				for _, way := range [][2]int{{c.A, c.B}, {c.B, c.A}} {
					if start := max(want[way[0]], c.Start); start <= c.End-plan.AirTime(bytes) {
						want[way[1]] = min(want[way[1]], start+plan.AirTime(bytes))
					}
				}
			}
		}
		router := NewRouter(plan)
		for to := range nodes {
			if got := router.Arrival(0, to, ready, bytes); got != want[to] {
				t.Fatalf("arrival at %d is %v, want %v", to, got, want[to])
			}
		}
	}
}

func place(w *WaterFilling, router *Router, work Work, tasks int) (all []Placement) {
	for p := range w.Place(router, 0, work) {
		if all = append(all, p); len(all) == tasks {
			break
		}
	}
	return all
}

func TestWaterFillingCountsTheWayBack(t *testing.T) {
	// Node 1 comes back late, and node 2 is reached only through node 3.
	plan := NewContactPlan(4, []Contact{
		contact(0, 1, 0, 5), contact(0, 1, 900, 999),
		contact(0, 3, 5, 7), contact(3, 2, 8, 10), contact(2, 0, 25, 30),
	}, bytePerSecond)
	var nodes []int
	var complete []time.Duration
	for _, p := range place(NewWaterFilling(4), NewRouter(plan), Work{0, 2, 1, 10 * time.Second}, 4) {
		nodes, complete = append(nodes, p.Node), append(complete, p.Complete/time.Second)
	}
	if !slices.Equal(nodes, []int{0, 0, 2, 0}) || !slices.Equal(complete, []time.Duration{10, 20, 26, 30}) {
		t.Errorf("placed on %v, complete at %d s", nodes, complete)
	}
}

func TestInitiatorsShareReservationsOfProcessors(t *testing.T) {
	plan := NewContactPlan(2, []Contact{contact(0, 1, 0, 999)}, bytePerSecond)
	w := NewWaterFilling(2)
	place(w, NewRouter(plan), Work{0, 1, 1, 10 * time.Second}, 4)
	if p := place(w, NewRouter(plan), Work{1, 1, 1, 10 * time.Second}, 1)[0]; p.Start < 20*time.Second {
		t.Errorf("the second job starts at %v, inside the first one's time", p.Start)
	}
}

func TestWaterFillingNeverBooksTwice(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 30 {
		const nodes = 6
		plan := NewContactPlan(nodes, randomContacts(random, nodes), bytePerSecond)
		work := Work{0, 3, 1, 20 * time.Second}
		var uses [2 * nodes][]period // radios, then processors
		var level time.Duration
		for _, p := range place(NewWaterFilling(nodes), NewRouter(plan), work, 60) {
			if p.Complete < level {
				t.Fatalf("a placement that completes at %v came after one at %v", p.Complete, level)
			}
			level = p.Complete
			uses[nodes+p.Node] = append(uses[nodes+p.Node], period{p.Start, p.Start + work.Time})
			for _, hop := range slices.Concat(p.Out, p.Home) {
				if !slices.ContainsFunc(plan.Contacts(), func(c Contact) bool {
					return c.A == min(hop.From, hop.To) && c.B == max(hop.From, hop.To) && c.Start <= hop.Start && hop.End <= c.End
				}) {
					t.Fatalf("%v is in no contact", hop)
				}
				uses[hop.From] = append(uses[hop.From], period{hop.Start, hop.End})
				uses[hop.To] = append(uses[hop.To], period{hop.Start, hop.End})
			}
		}
		for _, periods := range uses {
			slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(a.start, b.start) })
			for i := 1; i < len(periods); i++ {
				if periods[i].start < periods[i-1].end {
					t.Fatalf("%v overlaps %v", periods[i], periods[i-1])
				}
			}
		}
	}
}

func TestExchanges(t *testing.T) {
	// Node 1 is with the initiator until 25 s, and then never again.
	pcod := PCoD(NewRouter(NewContactPlan(2, []Contact{contact(0, 1, 0, 25)}, bytePerSecond)))
	for name, c := range map[string]struct {
		exchange Exchange
		node     int
		peerFree time.Duration
		want     []int
	}{
		"upCoD halves the queue":           {UpCoD, 0, 0, []int{1, 3, 5}},
		"upCoD counts the peer's work":     {UpCoD, 0, 40 * time.Second, []int{5}},
		"pCoD moves what can come back":    {pcod, 0, 0, []int{1, 3}},
		"pCoD returns what cannot":         {pcod, 1, 100 * time.Second, []int{2, 3, 4, 5}},
		"Encounter serves an idle peer":    {Encounter, 0, 0, []int{0}},
		"Encounter passes a busy one by":   {Encounter, 0, time.Second, nil},
		"Encounter's workers pass none on": {Encounter, 1, 0, nil},
	} {
		tasks := slices.All(slices.Repeat([]Work{{0, 1, 1, 10 * time.Second}}, 6))
		got := slices.Collect(c.exchange(Meeting{Node: c.node, Peer: 1 - c.node, Tasks: tasks, PeerFree: c.peerFree}))
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: moved %v, want %v", name, got, c.want)
		}
	}
}
