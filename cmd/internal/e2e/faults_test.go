//go:build linux

package e2e

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/testenv"
)

var (
	kills    = flag.Int("kills", 6, "how many processes TestRandomKills kills")
	killSeed = flag.Uint64("kill-seed", 1, "chooses which, and when")
)

func TestRandomKills(t *testing.T) {
	t.Parallel()
	random, air := rand.New(rand.NewPCG(*killSeed, 0)), newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	boxes := []*receiver{s.box("pna", air.tuner()), s.box("pna", air.tuner())}
	instance := s.provision(len(boxes))
	job := s.submit(instance, 1000+100**kills)
	stations := 0
	for left := *kills; left > 0; left-- {
		s.progress(job, 1+random.Int64N(30))
		if victim := boxes[random.IntN(len(boxes))]; random.IntN(3) == 0 {
			victim.kill()
			victim.process = victim.again()
			continue
		}
		serial := air.awaitSerial(s, 0)
		s.status(job)
		s.kill()
		if stations++; left > 1 && random.IntN(3) == 0 { // again, while it recovers
			s.launch()
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			s.kill()
			left, stations = left-1, stations+1
		}
		air.awaitSerial(s.start(), serial)
	}
	s.finish(job)
	t.Logf("%d kills, %d of them of the station, during %d tasks", *kills, stations, job.done)
}

func TestABoxWhoseTunerGoesSilent(t *testing.T) {
	t.Parallel()
	air := newTransmitter(t)
	s := newStation(t, "--to", air.address()).start()
	only := s.box("pna", air.tuner())
	instance := s.provision(1)

	air.silent.Store(true)
	s.finish(s.submit(instance, 50))
	only.stayed()
	testenv.Check(t, s.api().ReleaseInstance(t.Context(), instance))
	eventually(t, "the direct channel has reset the box", func() bool { return testenv.Must(s.api().Box(t.Context(), only.id())).State == box.Idle })

	air.silent.Store(false)
	s.finish(s.submit(s.provision(1), 10))
}
