package backend_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/backendtest"
	"github.com/oddci/oddci/backend/deepg"
	"github.com/oddci/oddci/backend/internal/trial"
	"github.com/oddci/oddci/backend/quorum"
	"github.com/oddci/oddci/backend/serendipity"
	"github.com/oddci/oddci/backend/unison"
	"github.com/oddci/oddci/backend/velocity"
)

// A plugin either refuses its settings, or gives the exact output with them.
func FuzzPluginSettings(f *testing.F) {
	for plugin, text := range map[string]string{
		deepg.Name:                   "units=mem=2,gpu=0.001 primary=mem place=true",
		quorum.Name:                  "replicas=9 trust=2 spot-check=0.5",
		quorum.ReputationName:        "strikes=1",
		serendipity.PlannerName:      "",
		serendipity.ReplicationName:  "station=false stragglers=true quiet=1ns",
		serendipity.WaterFillingName: "depth=1",
		unison.Name:                  "cpu=1e308 latency=1e308 bandwidth=0 reliability=1 locality=2 utc-offset=-3.5 copies=9223372036854775807",
		velocity.Name:                "period=2000000h average=0.5 peak=0.5 test=9223372036854775807",
	} {
		f.Add(plugin, text)
	}
	f.Fuzz(func(t *testing.T, plugin, text string) {
		settings := backend.Settings{}
		for pair := range strings.FieldsSeq(text) {
			key, value, _ := strings.Cut(pair, "=")
			settings[key] = value
		}
		const records = 12
		s := backendtest.New(backendtest.Config{RoundTrip: time.Second})
		s.AddBoxes(3, nil)
		spec := trial.Job(s.Image(backendtest.Copy(time.Second)), records, map[string]backend.Settings{plugin: settings})
		if spec.Blocks[0].AutoChunk = plugin == velocity.Name; plugin == quorum.Name {
			spec.Blocks[0].Quorum = 2
		}
		if job, err := s.Submit(spec); err == nil {
			trial.Exact(t, s, job, records)
		} else if !errors.Is(err, backend.ErrInvalid) {
			t.Error(err)
		}
	})
}
