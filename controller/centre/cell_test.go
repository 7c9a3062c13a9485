package centre_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/centre"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

var (
	low      = box.Shards{First: 0, End: 128}
	watched  = uuid.UUID{1}
	anyModel = wire.AppendAttributes(nil, &box.Attributes{})
)

// listener is a centre with a watched instance, and one cell whose reports the test writes.
type listener struct {
	*centre.Centre
	now       time.Time
	directive *census.Directive
	members   map[box.ID]bool
}

func newListener(t testing.TB) *listener {
	l := &listener{now: time.Unix(1e9, 0), members: map[box.ID]bool{}}
	l.Centre = centre.New(l.now, centre.Config{
		Census: census.Config{HeartbeatRate: 1000}, Routed: func(*centre.Routes) {},
		Send: func(_ box.Shards, d *census.Directive) { l.directive = d },
		Member: func(_ uuid.UUID, change box.MemberChange) {
			if l.members[change.Box] = true; change.Attributes == nil {
				delete(l.members, change.Box)
			}
		},
	})
	testenv.Check(t, l.Open(wire.Order{Instance: watched}, 10, time.Time{}))
	l.Watch(watched)
	testenv.Check(t, l.Hear(low, &census.Report{Boot: 1, Addresses: []string{"nats://a"}}))
	l.tick()
	return l
}

func (l *listener) tick() *wire.Control {
	l.now = l.now.Add(100 * time.Millisecond)
	return l.Tick(l.now, false)
}

// report has the cell say that boxes have joined, after so many earlier changes.
func (l *listener) report(earlier int, joined ...box.ID) *census.Report {
	part := census.Part{Instance: watched, Watch: l.directive.Orders[0].Watch, Earlier: earlier}
	for _, id := range joined {
		part.Members = append(part.Members, census.Member{Box: id, Attributes: anyModel})
	}
	return &census.Report{Boot: 1, Version: l.directive.Version, Census: l.directive.Census, Parts: []census.Part{part}}
}

func TestMembersAddUpAfterALostReport(t *testing.T) {
	l := newListener(t)
	want := func(when string, report *census.Report, members ...box.ID) {
		t.Helper()
		testenv.Check(t, l.Hear(low, report))
		l.tick()
		if got := slices.SortedFunc(maps.Keys(l.members), func(a, b box.ID) int { return a.Shard() - b.Shard() }); !slices.Equal(got, members) {
			t.Fatalf("%s the members are %v", when, got)
		}
	}
	want("with a box of another cell", l.report(0, box.ID{1}, box.ID{2}, box.ID{200}), box.ID{1}, box.ID{2})
	want("after a gap", l.report(5, box.ID{4}), box.ID{1}, box.ID{2})
	want("once all are sent again", l.report(0, box.ID{2}, box.ID{3}, box.ID{4}), box.ID{2}, box.ID{3}, box.ID{4})
}

func TestASecondProcessWaitsUntilTheFirstIsSilent(t *testing.T) {
	l, second := newListener(t), &census.Report{Boot: 2, Addresses: []string{"nats://b"}}
	count := l.directive.Census
	if err := l.Hear(low, second); err == nil {
		t.Fatal("two processes are one cell")
	}
	for range 20 {
		l.tick()
	}
	testenv.Check(t, l.Hear(low, second))
	if cell, _ := l.tick().CellOf(0); !slices.Equal(cell.Addresses, second.Addresses) || cell.Census == count {
		t.Errorf("on air is %+v, and the first process had the census %d", cell, count)
	}
}

func TestAddressesThatWouldCrowdTheAirAreRefused(t *testing.T) {
	l, random := newListener(t), rand.New(rand.NewPCG(1, 1))
	var err error
	for shard := 128; shard < box.ShardCount && err == nil; shard++ {
		report := &census.Report{Boot: 1}
		for range wire.MaxAddresses {
			report.Addresses = append(report.Addresses, fmt.Sprintf("tls://%x.example.org:4222", random.Uint64()))
		}
		err = l.Hear(box.Shards{First: shard, End: shard + 1}, report)
	}
	if size := len(wire.AppendCells(nil, l.tick().Cells)); err == nil || !strings.Contains(err.Error(), "one name") || size > 9<<10 {
		t.Errorf("the cells take %d bytes: %v", size, err)
	}
}

// Whatever a cell says, boxes can still read the control file.
func FuzzReport(f *testing.F) {
	f.Add(testenv.Must(json.Marshal(newListener(f).report(0, box.ID{1}))))
	f.Add([]byte(`{"boot":1,"pace":{"Interval":-1},"channels":[{"boxes":-1}],"answer":{"inside":-5,"ranks":[{}]}}`))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		l, report := newListener(t), &census.Report{}
		if json.Unmarshal(encoded, report) != nil {
			return
		}
		report.Boot, report.Census = 1, l.directive.Census
		for range 30 {
			if report.Version = l.directive.Version; report.Answer != nil {
				report.Answer.Step = l.directive.Step.ID
			}
			_ = l.Hear(low, report)
			if control := l.tick(); control != nil && control.Pace.Interval < time.Second {
				t.Fatalf("the pace is %+v", control.Pace)
			}
		}
	})
}
