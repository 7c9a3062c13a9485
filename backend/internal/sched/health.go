package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
)

const (
	// maxFaults is how many are kept. A status names only the latest.
	maxFaults = 16
	// maxNoRoom is how many boxes beyond a group's size may lack room for its image, with no
	// member between, before the image is taken to be too large for the audience.
	maxNoRoom = 8
)

// boxFault is a box's report that it has paused for a fault of its own.
type boxFault struct {
	box      box.ID
	text     string
	reported time.Time
}

func (s *Scheduler) receiveHealth(id box.ID, health wire.Health) {
	s.faults = slices.DeleteFunc(s.faults, func(f boxFault) bool { return f.box == id })
	if health.Fault != "" {
		s.faults = append(s.faults, boxFault{id, health.Fault, s.now})
		s.faults = slices.Delete(s.faults, 0, max(len(s.faults)-maxFaults, 0))
	}
	if in := s.instances[health.Instance]; in != nil {
		for _, g := range slices.Clone(in.groups) {
			g.countNoRoom(id, health.Fault)
		}
	}
}

// countNoRoom keeps an image from taking one box after another out of service.
func (g *group) countNoRoom(id box.ID, fault string) {
	if !g.owned() || g.members.Len() > 0 {
		return
	}
	if g.noRoom == nil {
		g.noRoom = map[box.ID]bool{}
	}
	g.noRoom[id] = true
	if len(g.noRoom) > g.size+maxNoRoom {
		g.job.abort(fmt.Errorf("none of the %d boxes that woke has room for the image: make it smaller, or free their disks (box %s: %s)", len(g.noRoom), id, printable(fault)))
	}
}

// latestFault returns a clause for the status of a job that lacks boxes, or nothing.
func (s *Scheduler) latestFault() string {
	if len(s.faults) == 0 {
		return ""
	}
	latest := s.faults[len(s.faults)-1]
	if s.now.Sub(latest.reported) > renewalTimeout {
		return ""
	}
	return fmt.Sprintf("; box %s is out of service until its fault is fixed: %s", latest.box, printable(latest.text))
}

// printable makes one line of a box's text.
func printable(text string) string {
	separates := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), separates), " ")
}
