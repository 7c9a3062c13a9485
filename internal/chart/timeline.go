package chart

import (
	"cmp"
	"io"
	"slices"
)

// Timeline has a lane for each actor, with a row in it for each kind of activity.
type Timeline struct {
	Title, Axis string
	Kinds       []string
	Lanes       []Lane
	End         float64 // what comes later is cut off
}

// Lane is one actor. One without bars is left out.
type Lane struct {
	Name string
	Bars []Bar
}

// Bar is a time of activity. Kind is an index into [Timeline.Kinds].
type Bar struct {
	Kind       int
	Start, End float64
}

// Draw writes the SVG.
func (t Timeline) Draw(w io.Writer) {
	const left, right, rowHeight, gap = 110, width - 24, 5, 6
	lanes := slices.DeleteFunc(slices.Clone(t.Lanes), func(lane Lane) bool { return len(lane.Bars) == 0 })
	laneHeight := float64(len(t.Kinds)*rowHeight + gap)
	bottom := headHeight + laneHeight*float64(len(lanes))
	c := begin(w, bottom+44, t.Title, t.Kinds)
	marks := ticks(t.End)
	x := func(time float64) float64 { return left + (right-left)*time/marks[len(marks)-1] }
	for _, mark := range marks {
		c.line(x(mark), headHeight, x(mark), bottom, gridColour)
		c.text(x(mark), bottom+16, centred, tickLabel(mark))
	}
	c.text((left+right)/2, bottom+34, centred, t.Axis)
	for i, lane := range lanes {
		top := headHeight + laneHeight*float64(i)
		c.text(left-8, top+laneHeight/2+4, toLeft, lane.Name)
		c.line(left, top+laneHeight, right, top+laneHeight, gridColour)
		for _, bar := range joined(lane.Bars) {
			if bar.Start < t.End {
				c.rect(x(bar.Start), top+gap/2+float64(bar.Kind*rowHeight), max(x(min(bar.End, t.End))-x(bar.Start), 1), rowHeight, colour(bar.Kind))
			}
		}
	}
	c.line(x(t.End), headHeight, x(t.End), bottom, ink)
	c.end()
}

// joined makes one bar of those of a kind that touch.
func joined(bars []Bar) (all []Bar) {
	byStart := func(a, b Bar) int { return cmp.Or(a.Kind-b.Kind, cmp.Compare(a.Start, b.Start)) }
	for _, bar := range slices.SortedFunc(slices.Values(bars), byStart) {
		if last := len(all) - 1; last >= 0 && all[last].Kind == bar.Kind && bar.Start <= all[last].End {
			all[last].End = max(all[last].End, bar.End)
		} else {
			all = append(all, bar)
		}
	}
	return all
}
