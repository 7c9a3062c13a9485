package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel/internal/dvbtext"
	"github.com/oddci/oddci/carousel/internal/label"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// The ids of the checks that report changes.
const (
	CheckCarouselChange    = "carousel-change"
	CheckApplicationChange = "application-change"
)

// component is a carousel, or an AIT of one type.
type component struct {
	pid             tsmux.PID
	isAIT           bool
	applicationType uint16
}

// content is what tells one state of a component from the next.
type content struct {
	version      int // an AIT's, or how often a carousel has changed
	applications map[string]application
}

type application struct {
	control     tsmux.Control
	descriptors string
}

// changes compares the carousels and AITs with those at the end of the last period.
func (a *Analyser) changes() []tr101290.Check {
	carousels := tr101290.Check{ID: CheckCarouselChange, Name: "Carousel changed", Unit: "changes", Status: tr101290.Pass}
	aits := tr101290.Check{ID: CheckApplicationChange, Name: "Applications changed", Unit: "changes", Status: tr101290.Pass}
	before, after := a.onAir, a.contents()
	a.onAir = after
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, c := range slices.SortedFunc(maps.Keys(all), func(a, b component) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.applicationType, b.applicationType))
	}) {
		old, was := before[c]
		now, is := after[c]
		switch subject := tr101290.OnPID(c.pid); {
		case was && is && old.version == now.version:
		case !was && !a.isNew(c.pid):
		case c.isAIT && is:
			aits.AddFault(fmt.Sprintf("%s, %s, version %d", subject, label.Platform(c.applicationType), now.version), describeChange(old, now))
		case c.isAIT:
			aits.AddFault(fmt.Sprintf("%s, %s", subject, label.Platform(c.applicationType)), describeChange(old, now))
		case !was:
			carousels.AddFault(subject, "added")
		case !is:
			carousels.AddFault(subject, "removed")
		default:
			carousels.AddFault(subject, "its DSI or a DII has changed")
		}
	}
	carousels.Measured, aits.Measured = float64(len(carousels.Faults)), float64(len(aits.Faults))
	return []tr101290.Check{carousels, aits}
}

// isNew tells a component that has been added from one that was there before, and only now has repeated.
func (a *Analyser) isNew(pid tsmux.PID) bool {
	return a.now > aitLimit || a.firstListed != nil && !a.firstListed[pid]
}

// recordFirstListed records the components, once the first PMT of every program has come.
func (a *Analyser) recordFirstListed(programs []tr101290.Program) {
	if a.firstListed != nil || len(programs) == 0 || slices.ContainsFunc(programs, func(p tr101290.Program) bool { return p.PMT == nil }) {
		return
	}
	a.firstListed = map[tsmux.PID]bool{}
	for c := range components(programs) {
		a.firstListed[c.PID] = true
	}
}

func (a *Analyser) contents() map[component]content {
	contents := map[component]content{}
	for _, w := range a.carousels {
		if w.isCarousel() {
			contents[component{pid: w.pid}] = content{version: w.changes}
		}
	}
	for pid, ait := range a.applications.tables {
		c := content{version: int(ait.Version), applications: map[string]application{}}
		for _, app := range ait.Applications {
			name := fmt.Sprintf("%d/%d %q", app.OrgID, app.ID, dvbtext.Decode(app.Name(), a.si.isdb))
			c.applications[name] = application{app.Control, fmt.Sprint(ait.Descriptors, app.Descriptors)}
		}
		contents[component{pid, true, ait.Type}] = c
	}
	return contents
}

func describeChange(before, after content) string {
	var parts []string
	for name, now := range after.applications {
		switch old, was := before.applications[name]; {
		case !was:
			parts = append(parts, fmt.Sprintf("%s is added as %v", name, now.control))
		case old.control != now.control:
			parts = append(parts, fmt.Sprintf("%s goes from %v to %v", name, old.control, now.control))
		case old != now:
			parts = append(parts, name+" has other descriptors")
		}
	}
	for name := range before.applications {
		if _, stays := after.applications[name]; !stays {
			parts = append(parts, name+" is removed")
		}
	}
	slices.Sort(parts)
	return cmp.Or(strings.Join(parts, "; "), "no application differs")
}
