package chart

import (
	"fmt"
	"io"
	"math"
)

// Curves compares two models with measurements, over a logarithmic x axis.
type Curves struct {
	Title, X, Y string
	Key         string // says what solid, dashed and dotted stand for
	LogY        bool
	Series      []Series
}

// Series is the curves and dots of one colour.
type Series struct {
	Name                string
	Solid, Dashed, Dots []Point
}

// Point is a place in a chart. On a logarithmic axis it must be above 0.
type Point struct{ X, Y float64 }

// Draw writes the SVG.
func (p Curves) Draw(w io.Writer) {
	const height, left, right, top, bottom = 400, 80, width - 36, headHeight + 26, 400 - 46
	var names []string
	low, high := Point{math.Inf(1), math.Inf(1)}, Point{}
	for _, series := range p.Series {
		names = append(names, series.Name)
		for _, points := range [][]Point{series.Solid, series.Dashed, series.Dots} {
			for _, at := range points {
				low, high = Point{min(low.X, at.X), min(low.Y, at.Y)}, Point{max(high.X, at.X), max(high.Y, at.Y)}
			}
		}
	}
	xMarks, yMarks, yScale := decades(low.X, high.X), ticks(high.Y), func(y float64) float64 { return y }
	if p.LogY {
		yMarks, yScale = decades(low.Y, high.Y), math.Log10
	}
	x, y := axis(xMarks, math.Log10, left, right), axis(yMarks, yScale, bottom, top)

	c := begin(w, height, p.Title, names)
	c.text(right, 43, toLeft, p.Key)
	c.text(left, top-10, "", p.Y)
	c.text((left+right)/2, bottom+34, centred, p.X)
	for _, mark := range xMarks {
		c.line(x(mark), top, x(mark), bottom, gridColour)
		c.text(x(mark), bottom+16, centred, tickLabel(mark))
	}
	for _, mark := range yMarks {
		c.line(left, y(mark), right, y(mark), gridColour)
		c.text(left-6, y(mark)+4, toLeft, tickLabel(mark))
	}
	for i, series := range p.Series {
		curve := func(points []Point, attributes string) {
			fmt.Fprintf(w, `<polyline fill="none" stroke="%s" %s points="`, colour(i), attributes)
			for _, at := range points {
				fmt.Fprintf(w, "%.1f,%.1f ", x(at.X), y(at.Y))
			}
			fmt.Fprintln(w, `"/>`)
		}
		curve(series.Solid, `stroke-width="1.5"`)
		curve(series.Dashed, `stroke-dasharray="5 4"`)
		for _, at := range series.Dots {
			fmt.Fprintf(w, `<circle cx="%.1f" cy="%.1f" r="4" fill="%s"/>`+"\n", x(at.X), y(at.Y), colour(i))
		}
	}
	c.end()
}

// axis puts the first mark at from, and the last at to.
func axis(marks []float64, scale func(float64) float64, from, to float64) func(float64) float64 {
	first, last := scale(marks[0]), scale(marks[len(marks)-1])
	return func(value float64) float64 { return from + (to-from)*(scale(value)-first)/(last-first) }
}

// decades returns the powers of ten that enclose a range.
func decades(low, high float64) []float64 {
	marks := []float64{math.Pow(10, math.Floor(math.Log10(low)))}
	for len(marks) < 2 || marks[len(marks)-1] < high {
		marks = append(marks, 10*marks[len(marks)-1])
	}
	return marks
}
