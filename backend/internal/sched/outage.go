package sched

import (
	"fmt"
	"slices"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// maxOutages is how many are kept. A status names only the latest.
	maxOutages = 16
	// maxTooFull is how many boxes beyond a crew's size may lack room for its image, with no
	// member between, before the image is taken to be too large for the audience.
	maxTooFull = 8
)

// outage is a box's word that it has paused for a fault of its own.
type outage struct {
	box   box.ID
	fault string
	heard time.Time
}

func (s *Scheduler) hearHealth(id box.ID, health wire.Health) {
	s.outages = slices.DeleteFunc(s.outages, func(o outage) bool { return o.box == id })
	if health.Fault != "" {
		s.outages = append(s.outages, outage{id, health.Fault, s.now})
		s.outages = slices.Delete(s.outages, 0, max(len(s.outages)-maxOutages, 0))
	}
	if in := s.instances[health.Instance]; in != nil {
		for _, c := range slices.Clone(in.crews) {
			c.noteTooFull(id, health.Fault)
		}
	}
}

// noteTooFull keeps an image from taking one box after another out of service.
func (c *crew) noteTooFull(id box.ID, fault string) {
	if !c.owned() || c.members.Len() > 0 || c.tooFull[id] {
		return
	}
	if c.tooFull == nil {
		c.tooFull = map[box.ID]bool{}
	}
	if c.tooFull[id] = true; len(c.tooFull) > c.size+maxTooFull {
		c.job.abort(fmt.Errorf("none of the %d boxes that woke has room for the image: make it smaller, or free their disks (box %s: %s)", len(c.tooFull), id, printable(fault)))
	}
}

// latestOutage returns a clause for a job that has no boxes, or nothing.
func (s *Scheduler) latestOutage() string {
	if len(s.outages) == 0 {
		return ""
	}
	latest := s.outages[len(s.outages)-1]
	if s.now.Sub(latest.heard) > heardProbe {
		return ""
	}
	return fmt.Sprintf("; box %s is out of service until its fault is mended: %s", latest.box, printable(latest.fault))
}
