package tr101290

import (
	"math"
	"time"

	"github.com/oddci/oddci/tsmux"
)

// A straight line is fitted to so many PCRs, a few seconds' worth, so that a
// slow drift of the multiplexer's clock does not count as inaccuracy.
const fitWindow = 128

type pcrSample struct{ packet, ticks float64 }

// pcrState follows the clock on one PID.
type pcrState struct {
	gaps Gaps
	last tsmux.PCR
	// Steps between PCRs, and those whose packet rate is not that of the step before.
	steps, unevenSteps int
	longestStep        tsmux.PCR // by size: it is negative if the clock ran back

	window    []pcrSample
	fitted    bool
	deviation float64 // the worst, in ticks
}

func (w *pcrState) startPeriod() {
	w.gaps.StartPeriod()
	w.longestStep, w.deviation = 0, 0
}

// add takes a PCR, and reports whether the clock has jumped unannounced.
func (w *pcrState) add(p *tsmux.Packet, pcr tsmux.PCR, index int64, now time.Duration) (jumped bool) {
	w.gaps.Mark(now)
	step := pcr.Sub(w.last)
	w.last = pcr
	continues := len(w.window) > 0 && !p.Discontinuity()
	if continues {
		w.steps++
		if max(step, -step) > max(w.longestStep, -w.longestStep) {
			w.longestStep = step
		}
		jumped = step < 0 || step.Duration() > pcrLimit
	}
	if !continues || jumped {
		w.fit()
		w.window = append(w.window[:0], pcrSample{packet: float64(index)})
		return jumped
	}
	n := len(w.window)
	w.window = append(w.window, pcrSample{float64(index), w.window[n-1].ticks + float64(step)})
	if n >= 2 && math.Abs(slope(w.window[n-1], w.window[n])/slope(w.window[n-2], w.window[n-1])-1) > 0.001 {
		w.unevenSteps++
	}
	if len(w.window) == fitWindow {
		w.fit()
		w.window = append(w.window[:0], w.window[fitWindow/2:]...)
	}
	return false
}

func slope(a, b pcrSample) float64 { return (b.ticks - a.ticks) / (b.packet - a.packet) }

// fit measures how far the PCRs lie from the least-squares line through them.
func (w *pcrState) fit() {
	if len(w.window) < 3 {
		return
	}
	var mean pcrSample
	for _, s := range w.window {
		mean = pcrSample{mean.packet + s.packet, mean.ticks + s.ticks}
	}
	mean = pcrSample{mean.packet / float64(len(w.window)), mean.ticks / float64(len(w.window))}
	var covariance, variance float64
	for _, s := range w.window {
		covariance += (s.packet - mean.packet) * (s.ticks - mean.ticks)
		variance += (s.packet - mean.packet) * (s.packet - mean.packet)
	}
	for _, s := range w.window {
		w.deviation = max(w.deviation, math.Abs(s.ticks-mean.ticks-(s.packet-mean.packet)*covariance/variance))
	}
	w.fitted = true
}
