// Package unison schedules a job as the Unison broker does. A stage is a block,
// and blocks that come after one another make a multi-stage job.
//
//   - A stage's input is split evenly over the boxes that are free for it, no
//     coarser than the block's Tasks or Chunk.
//   - Jobs share the audience in turn, the oldest first.
//   - Boxes are put in host classes, and the best class is served first.
//   - Boxes that have nothing to do repeat the oldest unfinished tasks.
package unison

import (
	"errors"
	"fmt"

	"github.com/oddci/oddci/backend"
)

// Name is the plugin's name. Its settings:
//
//	cpu, latency, bandwidth, reliability, locality
//	            the weights in a host class (12, 2, 2, 3 and 1)
//	utc-offset  the hours east of UTC that count as local (the station's)
//	copies      the most boxes that run one task at once (3; 1 ends eager reissue)
const Name = "unison"

func init() { backend.Register(Name, newPlugin) }

func newPlugin(job backend.Job, settings backend.Settings) (backend.Plugin, error) {
	_, offset := job.Now().Zone()
	w := weights{cpu: 12, latency: 2, bandwidth: 2, reliability: 3, locality: 1}
	copies, zone := 3, fmt.Sprint(float64(offset)/3600)
	err := settings.Read(backend.Number("cpu", &w.cpu), backend.Number("latency", &w.latency),
		backend.Number("bandwidth", &w.bandwidth), backend.Number("reliability", &w.reliability),
		backend.Number("locality", &w.locality), backend.Text("utc-offset", &zone), backend.Count("copies", &copies))
	if err != nil {
		return backend.Plugin{}, err
	}
	if w.total() == 0 || copies == 0 {
		return backend.Plugin{}, errors.New("copies and at least one weight must be above 0")
	}
	hosts, err := newHosts(job, w, zone)
	if err != nil {
		return backend.Plugin{}, err
	}
	split := &splitter{job: job, pieces: map[backend.Block]*pieces{}}
	return backend.Plugin{
		Selector:   turns{job},
		Sizer:      split,
		Observer:   hosts,
		Allocator:  func(backend.Crew) backend.Allocator { return newQueue(hosts, split) },
		Replicator: eager{copies},
	}, nil
}

// eager reissues unfinished tasks, so that a slow or silent box holds up no stage.
type eager struct{ copies int }

// Replica goes round the tasks, since a new lease sends one to the end of the line.
func (e eager) Replica(b backend.Block) backend.Task {
	const lookAhead = 16 // past tasks that have all their copies
	seen := 0
	for t := range b.Leased() {
		if len(t.Leases()) < e.copies-1+max(b.Spec().Quorum, 1) && e.copies > 1 {
			return t
		}
		seen++
		if seen == lookAhead {
			break
		}
	}
	return nil
}

func (eager) Local(backend.Block) backend.Task { return nil }
