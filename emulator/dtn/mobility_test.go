package dtn

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/backend/serendipity/contactnet"
)

func position(path []leg, second float64) point {
	l := path[slices.IndexFunc(path, func(l leg) bool { return l.until >= second })]
	return l.origin + l.velocity*complex(second, 0)
}

func TestContactsAgreeWithSampledPositions(t *testing.T) {
	const side, speed, radius, horizon = 1000, 5, 300, 8000
	for _, model := range Mobilities() {
		random := rand.New(rand.NewPCG(4, 4))
		ground := newArea(side, speed, random)
		paths := [][]leg{travel(ground.tour(model, random), speed, horizon, 1e6), travel(ground.tour(model, random), speed, horizon, 1e6)}
		contacts := appendContacts(nil, 0, 1, paths, radius)
		if len(contacts) == 0 {
			t.Errorf("%s: the nodes never meet", model)
		}
		for second := 1.5; second < horizon; second++ {
			at := position(paths[0], second)
			if !ground.contains(at) || cmplx.Abs(at-position(paths[0], second-1)) > speed+1e-6 {
				t.Fatalf("%s: at %v s a node has left the area or jumped, to %v", model, second, at)
			}
			onStreet := func(x float64) bool { return math.Abs(math.Remainder(x, side/4)) < 1e-6 }
			if model == Manhattan && !onStreet(real(at)) && !onStreet(imag(at)) {
				t.Fatalf("%v is on no street", at)
			}
			linked := slices.ContainsFunc(contacts, func(c contactnet.Contact) bool { return c.Start <= seconds(second) && seconds(second) <= c.End })
			if near := cmplx.Abs(at-position(paths[1], second)) < radius; near != linked {
				t.Fatalf("%s at %v s: in range %v, in contact %v", model, second, near, linked)
			}
		}
	}
}

// Theory gives the rate at which two nodes of the random
// waypoint model meet: 2 · 1.3683 · radius · mean relative speed / area.
func TestRandomWaypointMeetsAtTheKnownRate(t *testing.T) {
	s, horizon := BaseCase(), 20*time.Hour
	s.Radius = 20
	contacts, err := s.movingContacts(1, horizon)
	if err != nil {
		t.Fatal(err)
	}
	pairs := float64(s.Nodes * (s.Nodes - 1) / 2)
	got := float64(len(contactnet.NewContactPlan(s.Nodes, contacts, 1).Contacts())) / pairs / horizon.Seconds()
	want := 2 * 1.3683 * s.Radius * (4 / math.Pi * s.Speed) / (s.Side * s.Side)
	if math.Abs(got/want-1) > 0.05 {
		t.Errorf("a pair meets %.3g times a second, want %.3g", got, want)
	}
}
