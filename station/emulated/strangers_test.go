package emulated_test

import (
	"testing"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/station/emulated"
)

func TestTheStationChecksALoneHostWhoseBoxesLie(t *testing.T) {
	t.Parallel()
	audience := emulator.Config{Population: emulator.Population{Size: 4}, Conduct: emulator.Conduct{Liars: 0.5}}
	s := open(t, t.TempDir(), audience, func(c *emulated.Config) {
		c.Station.Backend.Lender = func(box.ID) backend.Lender { return backend.Lender{Account: "lab"} }
	})
	spec := copyJob(100)
	spec.Instance = s.provision(provider.InstanceRequest{Size: 4}, 4)
	job, err := s.Submit(t.Context(), spec)
	s.must(err)
	if status := s.exact(job, 100); status.BoxesUsed != 2 {
		t.Errorf("results of %d boxes counted, and 2 are honest", status.BoxesUsed)
	}
}
