package chart

import "io"

// Bars is bar charts of the same series, two to a row.
type Bars struct {
	Title  string
	Series []string
	Panels []Panel
}

// Panel is one chart, with the names of its axes.
type Panel struct {
	X, Y   string
	Groups []Group
}

// Group has a value for each series.
type Group struct {
	Name   string
	Values []Value
}

// Value is a bar, with a whisker of Margin each way.
type Value struct{ Mean, Margin float64 }

const panelHeight = 240

// Draw writes the SVG.
func (b Bars) Draw(w io.Writer) {
	c := begin(w, float64(headHeight+panelHeight*((len(b.Panels)+1)/2)), b.Title, b.Series)
	for i, panel := range b.Panels {
		panel.draw(c, float64(i%2*width/2), float64(headHeight+i/2*panelHeight))
	}
	c.end()
}

func (p Panel) draw(c canvas, x0, y0 float64) {
	left, right, top, bottom := x0+52, x0+width/2-16, y0+26, y0+panelHeight-46
	highest := 0.0
	for _, group := range p.Groups {
		for _, value := range group.Values {
			highest = max(highest, value.Mean+value.Margin)
		}
	}
	marks := ticks(highest)
	y := func(value float64) float64 { return bottom - (bottom-top)*max(value, 0)/marks[len(marks)-1] }
	for _, mark := range marks {
		c.line(left, y(mark), right, y(mark), gridColour)
		c.text(left-6, y(mark)+4, toLeft, tickLabel(mark))
	}
	c.text(left, top-10, "", p.Y)
	c.text((left+right)/2, bottom+34, centred, p.X)
	groupWidth := (right - left) / float64(len(p.Groups))
	for i, group := range p.Groups {
		start, barWidth := left+groupWidth*float64(i), groupWidth/float64(len(group.Values)+1)
		c.text(start+groupWidth/2, bottom+16, centred, group.Name)
		for series, value := range group.Values {
			middle := start + barWidth*float64(series+1)
			c.rect(middle-barWidth/2, y(value.Mean), barWidth-1, bottom-y(value.Mean), colour(series))
			c.line(middle, y(value.Mean-value.Margin), middle, y(value.Mean+value.Margin), ink)
		}
	}
}
