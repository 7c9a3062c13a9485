package dtn

import (
	"fmt"
	"math"
	"time"
)

// Sweep is a scenario with one thing varied.
type Sweep struct {
	Name   string
	Axis   string // what varies, with its unit
	Points []Point
}

// Point is one step of a sweep.
type Point struct {
	Label    string
	Scenario Scenario
}

// sweepJobs is how many jobs a run of the load sweep submits, unless the
// scenario has several already.
const sweepJobs = 10

// Sweeps returns the paper's sweeps around a scenario. For a trace it leaves
// out those that change how nodes move.
func Sweeps(base Scenario) []Sweep {
	var sweeps []Sweep
	if base.Trace == nil {
		sweeps = []Sweep{
			sweep(base, "mobility", "mobility model", Mobilities(), func(s *Scenario, model Mobility) { s.Mobility = model }),
			sweep(base, "speed", "speed (m/s)", []float64{2, 5, 10, 20, 50}, func(s *Scenario, speed float64) { s.Speed = speed }),
			sweep(base, "nodes", "nodes", []int{10, 20, 30, 40}, func(s *Scenario, nodes int) { s.Nodes = nodes }),
			sweep(base, "area", "nodes, at a fixed density", []int{10, 20, 30, 40}, func(s *Scenario, nodes int) {
				s.Nodes, s.Side = nodes, s.Side*math.Sqrt(float64(nodes)/float64(s.Nodes))
			}),
		}
	}
	return append(sweeps,
		sweep(base, "bandwidth", "bandwidth (Mbit/s)", []float64{1, 2, 5.5, 11}, func(s *Scenario, rate float64) { s.Bandwidth = rate * 1e6 }),
		sweep(base, "tasks", "tasks in one block", []int{50, 100, 200, 400}, func(s *Scenario, tasks int) { s.Blocks = []Block{{Tasks: tasks}} }),
		sweep(base, "task-time", "task time (s)", []float64{7.5, 15, 30, 60}, func(s *Scenario, length float64) {
			s.TaskTime = time.Duration(length * float64(time.Second))
		}),
		sweep(base, "load", "load of many jobs (%)", []float64{19, 38, 56, 75, 94}, func(s *Scenario, percent float64) {
			s.Load = percent / 100
			if s.Jobs == 1 {
				s.Jobs = sweepJobs
			}
		}),
	)
}

func sweep[V any](base Scenario, name, axis string, values []V, set func(*Scenario, V)) Sweep {
	result := Sweep{Name: name, Axis: axis}
	for _, value := range values {
		point := Point{fmt.Sprint(value), base}
		set(&point.Scenario, value)
		result.Points = append(result.Points, point)
	}
	return result
}
