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
	l.tick()
	testenv.Check(t, l.Hear(low, &census.Report{Boot: 1, Run: l.directive.Run, Version: l.directive.Version}))
	l.tick()
	return l
}

func (l *listener) tick() *wire.Control {
	l.now = l.now.Add(100 * time.Millisecond)
	defer l.Aired()
	return l.Tick(l.now, false)
}

func (l *listener) republish() *wire.Control {
	l.Republish()
	return l.tick()
}

// report has the cell say that boxes have joined, after so many earlier changes.
func (l *listener) report(earlier int, joined ...box.ID) *census.Report {
	part := census.Part{Instance: watched, Watch: l.directive.Orders[0].Watch, Earlier: earlier}
	for _, id := range joined {
		part.Members = append(part.Members, census.Member{Box: id, Attributes: anyModel})
	}
	return &census.Report{Boot: 1, Run: l.directive.Run, Version: l.directive.Version, Census: l.directive.Census, Parts: []census.Part{part}}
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
		shards := box.Shards{First: shard, End: shard + 1}
		if err = l.Hear(shards, report); err == nil {
			l.tick()
			err = l.Hear(shards, &census.Report{Boot: 1, Run: l.directive.Run, Version: l.directive.Version})
		}
	}
	if size := len(wire.AppendCells(nil, l.republish().Cells)); err == nil || !strings.Contains(err.Error(), "one name") || size > 9<<10 {
		t.Errorf("the cells take %d bytes: %v", size, err)
	}
}

// health lets time pass while the cell reports.
func (l *listener) health(t *testing.T, after time.Duration, report func() *census.Report) centre.Health {
	for end := l.now.Add(after); l.now.Before(end); l.tick() {
		testenv.Check(t, l.Hear(low, report()))
	}
	return l.Cells()[1].Health
}

func TestACellThatFollowsNoDirectiveIsLost(t *testing.T) {
	l := newListener(t)
	stuck := l.directive.Version - 1
	if health := l.health(t, 3*centre.Lease, func() *census.Report { return &census.Report{Boot: 1, Run: l.directive.Run, Version: stuck} }); health != centre.Lost {
		t.Fatalf("it is %s", health)
	}
	if health := l.health(t, 2*time.Second, func() *census.Report {
		return &census.Report{Boot: 1, Run: l.directive.Run, Version: l.directive.Version}
	}); health != centre.Counting {
		t.Errorf("once it follows it is %s", health)
	}
}

func TestACellThatKeepsRestartingIsLostForAWhile(t *testing.T) {
	l, boot := newListener(t), uint64(1)
	follows := func() *census.Report {
		report := &census.Report{Boot: boot, Addresses: []string{"nats://a"}}
		if l.directive.Boot == boot {
			report.Run, report.Version = l.directive.Run, l.directive.Version
		}
		return report
	}
	var healths []centre.Health
	for range 5 {
		for range 20 {
			l.tick()
		}
		boot++
		healths = append(healths, l.health(t, 3*time.Second, follows))
	}
	if got := fmt.Sprint(healths, l.health(t, 30*time.Second, follows)); got != "[counting counting counting lost lost]counting" {
		t.Errorf("it is %s", got)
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
			if report.Run, report.Version = l.directive.Run, l.directive.Version; report.Answer != nil {
				report.Answer.Step = l.directive.Step.ID
			}
			_ = l.Hear(low, report)
			if control := l.tick(); control != nil && (control.Pace.Interval < time.Second || control.Pace.Interval > census.LongestWait) {
				t.Fatalf("the pace is %+v", control.Pace)
			}
		}
	})
}
