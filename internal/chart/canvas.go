// Package chart draws timelines, bar charts and curves as SVG.
package chart

import (
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"strconv"
)

const (
	width      = 880
	headHeight = 56 // of the title and the legend
	ink        = "#333"
	gridColour = "#ddd"
)

// Okabe and Ito's colours, which colour-blind readers can tell apart.
var palette = [...]string{"#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"}

func colour(series int) string { return palette[series%len(palette)] }

type canvas struct{ w io.Writer }

// begin opens a drawing with its title and legend.
func begin(w io.Writer, height float64, title string, legend []string) canvas {
	c := canvas{w}
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" font-family="sans-serif" font-size="12" fill="%s">`+"\n",
		width, height, ink)
	c.rect(0, 0, width, height, "#fff")
	c.text(16, 22, `font-size="14" font-weight="bold"`, title)
	for i, name := range legend {
		x := 16 + 130*float64(i)
		c.rect(x, 33, 12, 12, colour(i))
		c.text(x+17, 43, "", name)
	}
	return c
}

func (c canvas) end() { fmt.Fprintln(c.w, "</svg>") }

func (c canvas) rect(x, y, width, height float64, fill string) {
	fmt.Fprintf(c.w, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" fill="%s"/>`+"\n", x, y, width, height, fill)
}

func (c canvas) line(x1, y1, x2, y2 float64, stroke string) {
	fmt.Fprintf(c.w, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s"/>`+"\n", x1, y1, x2, y2, stroke)
}

const (
	centred = `text-anchor="middle"`
	toLeft  = `text-anchor="end"`
)

func (c canvas) text(x, y float64, attributes, text string) {
	fmt.Fprintf(c.w, `<text x="%.1f" y="%.1f" %s>`, x, y, attributes)
	_ = xml.EscapeText(c.w, []byte(text)) // like the other writes, it fails only with w
	fmt.Fprintln(c.w, "</text>")
}

// ticks returns round values from 0 to the first that is not below top.
func ticks(top float64) []float64 {
	if top <= 0 {
		top = 1
	}
	step := math.Pow(10, math.Floor(math.Log10(top))-1)
	for _, factor := range []float64{2, 5, 10, 20} {
		if top <= 8*step*factor {
			step *= factor
			break
		}
	}
	values := []float64{0}
	for values[len(values)-1] < top {
		values = append(values, float64(len(values))*step)
	}
	return values
}

func tickLabel(value float64) string { return strconv.FormatFloat(value, 'g', 10, 64) }
