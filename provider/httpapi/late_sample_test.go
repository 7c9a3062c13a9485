package httpapi

import (
	"testing"
	"time"

	"github.com/oddci/oddci/provider"
)

func TestALateSampleDoesNotInflateTheHeartbeatRate(t *testing.T) {
	var h history
	var overview provider.Overview
	start := time.Now()
	for _, after := range []time.Duration{0, 2*time.Second - time.Microsecond, 2 * time.Second, 3 * time.Second} {
		overview.Heartbeats += 1000
		h.add(start.Add(after), overview, nil)
	}
	if len(h.samples) != 3 || h.samples[2].HeartbeatRate != 2000 {
		t.Errorf("the samples are %+v", h.samples)
	}
}
