// Package estimate computes how a job will fare, by the OddCI paper's model and by ours.
package estimate

import (
	"math"
	"time"
)

const (
	// Of the carousel's rate, this share is left for a wanted image after packet and
	// section headers, signalling, the control file and the other files.
	imageShare = 0.93
	// A wakeup takes about this long to reach a box, and its report to come back.
	wakeupSeconds = 0.1
)

// Job is the paper's job of equal tasks on equal boxes.
type Job struct {
	ImageBytes int64
	Bitrate    int64 // β, of the carousel
	DirectRate int64 // δ, of each box's direct channel
	Tasks      int64
	TaskBytes  int64 // s + r: a task's input and result together
	TaskTime   time.Duration
	Size       int64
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

// Ours has boxes keep the image's blocks from any point of the cycle, and move the
// bytes of one task while they run another.
func (j Job) Ours() Estimate {
	transfer, run := j.transfer(), j.TaskTime.Seconds()
	return j.estimate(Wakeup(j.ImageBytes, j.Bitrate), transfer+run+(j.rounds()-1)*max(transfer, run))
}

// Wakeup returns the seconds in which an incompressible image reaches a box.
func Wakeup(imageBytes, bitrate int64) float64 {
	return seconds(imageBytes, bitrate)/imageShare + wakeupSeconds
}

func (j Job) estimate(wakeup, work float64) Estimate {
	e := Estimate{WakeupSeconds: wakeup, MakespanSeconds: wakeup + work}
	e.Efficiency = float64(j.Tasks) * j.TaskTime.Seconds() / (e.MakespanSeconds * float64(j.Size))
	if j.TaskBytes > 0 {
		// The paper prints this ratio upside down; its own figures use it this way up.
		e.Suitability = new(j.TaskTime.Seconds() / j.transfer())
	}
	return e
}

func (j Job) rounds() float64   { return math.Ceil(float64(j.Tasks) / float64(j.Size)) }
func (j Job) transfer() float64 { return seconds(j.TaskBytes, j.DirectRate) }

func seconds(bytes, rate int64) float64 { return 8 * float64(bytes) / float64(rate) }
