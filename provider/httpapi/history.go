package httpapi

import (
	"context"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/internal/rest"
)

const (
	sampleEvery = time.Second
	keptSamples = 600
)

// history is the station's last minutes. It holds sums, so the audience's size costs nothing.
type history struct {
	mu         sync.Mutex
	samples    []provider.Sample // the oldest first; none is changed once it is here
	heartbeats int64
	sampled    time.Time
}

func (h *Handler) sample(ctx context.Context) {
	// Neither can fail within the process.
	overview, _ := h.config.Provider.Overview(ctx)
	instances, _ := h.config.Provider.Instances(ctx)
	h.history.add(time.Now(), overview, instances)
}

func (h *history) add(now time.Time, o provider.Overview, instances []provider.Instance) {
	// A browser's Date has milliseconds, and must be able to name a sample.
	s := provider.Sample{Time: now.UTC().Truncate(time.Millisecond), Idle: o.Idle, Loading: o.Loading, Busy: o.Busy, Paused: o.Paused}
	for _, i := range instances {
		sample := provider.InstanceSample{ID: i.ID, Owner: i.Owner, Requested: i.Size, Size: i.Busy, Loading: i.Loading}
		if i.Released {
			sample.Requested = 0
		}
		s.Instances = append(s.Instances, sample)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if now.Sub(h.sampled) < sampleEvery/2 {
		return // the tick right after a late one would divide by next to nothing
	}
	if len(h.samples) > 0 {
		s.HeartbeatRate = math.Round(10*float64(o.Heartbeats-h.heartbeats)/now.Sub(h.sampled).Seconds()) / 10
	}
	h.heartbeats, h.sampled = o.Heartbeats, now
	h.samples = append(h.samples[max(len(h.samples)+1-keptSamples, 0):], s)
}

func (h *history) since(after time.Time, sees func(owner string) bool) []provider.Sample {
	h.mu.Lock()
	all := h.samples
	h.mu.Unlock()
	recent := []provider.Sample{}
	for _, s := range all {
		if s.Time.After(after) {
			s.Instances = slices.DeleteFunc(append([]provider.InstanceSample{}, s.Instances...), func(i provider.InstanceSample) bool { return !sees(i.Owner) })
			recent = append(recent, s)
		}
	}
	return recent
}

func (h *Handler) showHistory(c *call) error {
	var after time.Time
	if err := c.query("after", &after); err != nil {
		return err
	}
	return c.reply(http.StatusOK, rest.History{Samples: h.history.since(after, c.station.Sees)})
}
