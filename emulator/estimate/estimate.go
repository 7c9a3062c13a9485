// Package estimate computes how a job will fare, by the OddCI paper's model and by
// ours. docs/model.md derives ours.
//
// It is not a stable API, and may change in any release.
package estimate

import (
	"math"
	"time"

	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/controller/census"
	"github.com/oddci/oddci/controller/onair"
)

// Job is the paper's job of equal tasks on equal boxes.
type Job struct {
	ImageBytes  int64
	Bitrate     int64 // β, of the carousel
	DirectRate  int64 // δ, of each box's direct channel, each way
	RoundTrip   time.Duration
	Tasks       int64
	InputBytes  int64 // s, of one task
	ResultBytes int64 // r
	TaskTime    time.Duration
	Size        int64
}

// Estimate is a job's computed figures.
type Estimate struct {
	WakeupSeconds   float64  `json:"wakeup_seconds"`
	MakespanSeconds float64  `json:"makespan_seconds"`
	Efficiency      float64  `json:"efficiency"`
	Suitability     *float64 `json:"suitability"` // nil, for infinite, when tasks move no bytes
}

// Paper applies equations 1 and 2 of the paper. A box waits half a cycle on average
// for the image to start, and then fetches, runs and returns each task in turn.
func (j Job) Paper() Estimate {
	wakeup := 1.5 * seconds(j.ImageBytes, j.Bitrate)
	return j.estimate(wakeup, j.rounds()*(j.transfer()+j.TaskTime.Seconds()))
}

// Ours follows what the system does. Boxes keep the image's blocks from any point
// of the cycle, spread their reports, and hold two leases at a time.
func (j Job) Ours() Estimate {
	pace := census.FillingPace(int(j.Size), controller.DefaultHeartbeatRate)
	wakeup := Wakeup(j.ImageBytes, j.Bitrate) + pace.Spread.Seconds() + j.RoundTrip.Seconds()/2
	return j.estimate(wakeup, j.work(pace))
}

// Wakeup returns the seconds in which an incompressible image reaches a box.
func Wakeup(imageBytes, bitrate int64) float64 {
	period, err := onair.Period(imageBytes, bitrate)
	if err != nil { // no carousel runs at that rate, so it has no overhead to know of
		return seconds(imageBytes, bitrate)
	}
	return period
}

// Efficiency is equation 2 of the paper.
func (j Job) Efficiency(makespanSeconds float64) float64 {
	return float64(j.Tasks) * j.TaskTime.Seconds() / (makespanSeconds * float64(j.Size))
}

func (j Job) estimate(wakeup, work float64) Estimate {
	e := Estimate{WakeupSeconds: wakeup, MakespanSeconds: wakeup + work, Efficiency: j.Efficiency(wakeup + work)}
	if j.transfer() > 0 {
		// The paper prints this ratio upside down; its own figures use it this way up.
		e.Suitability = new(j.TaskTime.Seconds() / j.transfer())
	}
	return e
}

func (j Job) rounds() float64   { return math.Ceil(float64(j.Tasks) / float64(j.Size)) }
func (j Job) transfer() float64 { return seconds(j.InputBytes+j.ResultBytes, j.DirectRate) }

func seconds(bytes, rate int64) float64 { return 8 * float64(bytes) / float64(rate) }
