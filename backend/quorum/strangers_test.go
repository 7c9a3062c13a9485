package quorum_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/quorum"
	_ "github.com/oddci/oddci/backend/serendipity"
	_ "github.com/oddci/oddci/backend/unison"
	_ "github.com/oddci/oddci/backend/velocity"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

// lent is a station whose boxes are lent by accounts, by addresses, or by the operator as "-".
// The boxes of "liar" and of 192.0.2.66 all give the same wrong answer.
type lent struct {
	*backendtest.Simulation
	spec      backend.JobSpec
	boxes     []*backendtest.Box
	honestFor int // runs on boxes, before any lies
	onBoxes   int
	atStation int
	earned    map[string]int64
}

func newLent(lenders string, records int64) *lent {
	defaults := backend.Defaults{Verifier: quorum.Name, Always: []string{quorum.ReputationName}}
	s := &lent{Simulation: backendtest.New(backendtest.Config{Defaults: defaults, RoundTrip: 10 * time.Millisecond}), earned: map[string]int64{}}
	for name := range strings.FieldsSeq(lenders) {
		b := s.AddBoxes(1, &box.Attributes{Arch: "arm64", Native: true, Numbers: map[string]float64{box.Cores: 1, box.CPU: 1000}})[0]
		if strings.Contains(name, ".") {
			b.Lender.Network = name
		} else if name != "-" {
			b.Lender.Account = name
		}
		s.boxes = append(s.boxes, b)
	}
	s.spec = trial.Job(s.Image(s.run), records, nil)
	s.spec.Owner = "ann"
	return s
}

func (s *lent) run(c backendtest.Call) box.Outcome {
	if c.Box == nil {
		s.atStation++
		return trial.Copy(c, 1)
	}
	s.onBoxes++
	if s.onBoxes > s.honestFor && (c.Box.Lender.Account == "liar" || c.Box.Lender.Network == "192.0.2.66") {
		c.Input = []byte("wrong\n")
	}
	return trial.Copy(c, 1)
}

func (*lent) Cursor(context.Context) (uint64, error) { return 0, nil }

func (s *lent) Credit(_ context.Context, work []backend.Work, _ uint64) error {
	for _, w := range work {
		for _, account := range w.Accounts {
			s.earned[account] += w.Records
		}
	}
	return nil
}

func TestAStrangersResultCountsOnlyOnceItIsChecked(t *testing.T) {
	for lenders, want := range map[string]struct{ atStation, labEarns int }{
		"- -":                   {0, 0},
		"ann ann":               {0, 0},
		"lab":                   {8, 8},
		"lab lab lab":           {8, 8},
		"lab 192.0.2.1":         {0, 8},
		"liar":                  {8, 0},
		"liar liar liar":        {8, 0},
		"192.0.2.66 192.0.2.66": {8, 0},
		"liar liar lab":         {8, 8},
		"liar -":                {0, 0},
	} {
		t.Run(lenders, func(t *testing.T) {
			s := newLent(lenders, 8)
			trial.Exact(t, s.Simulation, trial.Submit(t, s.Simulation, s.spec), 8)
			for _, b := range s.boxes {
				b.Lender.Account = "a later owner"
			}
			testenv.Check(t, s.Simulation.Credit(s))
			if s.atStation != want.atStation || s.earned["lab"] != int64(want.labEarns) || s.earned["liar"]+s.earned["a later owner"] > 0 {
				t.Errorf("%d runs at the station, and credit of %v", s.atStation, s.earned)
			}
		})
	}
}

func TestTheLogNamesTheBoxThatTheStationConfirmed(t *testing.T) {
	s := newLent("lab", 1)
	job := trial.Submit(t, s.Simulation, s.spec)
	trial.Exact(t, s.Simulation, job, 1)
	if task := trial.Log(t, s.Simulation, job)[0]; task.Box != s.boxes[0].ID || task.Runs != 2 {
		t.Errorf("%+v", task)
	}
}

func TestChecksGoWithEveryPlugin(t *testing.T) {
	for name := range backend.Registered() {
		for _, lenders := range []string{"liar liar", "liar lab lab", "liar liar liar liar -"} {
			t.Run(name+"/"+lenders, func(t *testing.T) {
				s := newLent(lenders, 100)
				s.spec.Plugins = map[string]backend.Settings{name: nil}
				trial.Exact(t, s.Simulation, trial.Submit(t, s.Simulation, s.spec), 100)
			})
		}
	}
}

func TestATrustedStrangerIsSpotCheckedUntilItLies(t *testing.T) {
	s := newLent("liar", 1000)
	s.honestFor = 500
	job := trial.Submit(t, s.Simulation, s.spec)
	s.Run(490 * time.Second)
	if s.atStation < 35 || s.atStation > 90 {
		t.Errorf("%d of %d honest results were checked", s.atStation, s.onBoxes)
	}
	s.Wait(job, time.Hour)
	lines := strings.Fields(string(testenv.Must(s.Output(job))))
	if late := strings.Join(lines[600:], " "); len(lines) != 1000 || strings.Contains(late, "wrong") {
		t.Errorf("its lies still count after 100 of them: %.100s", late)
	}
}

func TestOneHostHasOneVoteInAQuorum(t *testing.T) {
	s := newLent("liar liar liar", 5)
	s.spec.Blocks[0].Quorum = 2
	job := trial.Submit(t, s.Simulation, s.spec)
	if status := s.Wait(job, time.Minute); status.Done > 0 || !strings.Contains(status.Blocks[0].Waits, "one vote") {
		t.Fatalf("%+v", status)
	}
	s.AddBoxes(2, nil)
	trial.Exact(t, s.Simulation, job, 5)
}

func TestAFullInstanceMakesWayForASecondHost(t *testing.T) {
	s := newLent("lab lab lab lab lab uni - - - - - -", 5)
	s.spec.Size, s.spec.Blocks[0].Quorum = 2, 2
	trial.Exact(t, s.Simulation, trial.Submit(t, s.Simulation, s.spec), 5)
}

func TestNativeTasksGoToStrangersOnlyUnderAQuorum(t *testing.T) {
	s := newLent("lab uni", 5)
	s.spec.Blocks[0].Image = box.Image{Programs: map[box.Platform]box.Digest{box.Linux("arm64"): s.Program(s.run)}}
	job := trial.Submit(t, s.Simulation, s.spec)
	if status := s.Wait(job, time.Minute); s.onBoxes > 0 || !strings.Contains(status.Blocks[0].Waits, "only under a quorum") {
		t.Fatalf("after %d runs: %+v", s.onBoxes, status)
	}
	s.spec.Blocks[0].Quorum = 2
	testenv.Check(t, s.Resume(job, backend.ResumeOptions{Spec: &s.spec}))
	trial.Exact(t, s.Simulation, job, 5)

	s.AddBoxes(1, s.boxes[0].Attributes())
	s.spec.Size, s.spec.Blocks[0].Quorum = 1, 0
	if status := trial.Exact(t, s.Simulation, trial.Submit(t, s.Simulation, s.spec), 5); status.BoxesUsed != 1 {
		t.Errorf("it used %d boxes", status.BoxesUsed)
	}
}

func TestAStrangerCannotHideAFailingTask(t *testing.T) {
	s := newLent("liar", 1)
	s.spec.Blocks[0].Image = s.Image(func(c backendtest.Call) box.Outcome {
		if c.Box == nil {
			return box.Outcome{ExitCode: 3}
		}
		return s.run(c)
	})
	if status := s.Wait(trial.Submit(t, s.Simulation, s.spec), time.Hour); status.State != backend.Failed || status.Failures[0].ExitCode != 3 {
		t.Errorf("%+v", status)
	}
}
