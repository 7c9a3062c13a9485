package estimate

import (
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/wire"
	"github.com/oddci/oddci/pna/worker"
)

// resource is a part of a box that serves one thing at a time, in order of arrival.
type resource int

const (
	lineDown resource = iota
	lineUp
	core
	resources
)

// turn is one message of a task, or its run.
type turn struct {
	on             resource
	takes, travels float64 // seconds on the resource, and after it
}

// work returns the seconds from a box's first lease to its last result. The last
// round is not fetched ahead: it waits at the station for idle boxes.
func (j Job) work(pace wire.Pace) float64 {
	const followed = 64 // tasks, after which a box has long found its rhythm
	turns, ahead := j.turns(pace), j.rounds()-1
	total := follow(turns, int(min(ahead, followed)))
	if ahead > followed {
		total += (ahead - followed) * (total - follow(turns, followed/2)) / (followed / 2)
	}
	return total + follow(turns, 1)
}

// follow returns the seconds in which a box that holds two leases at a time does so many tasks.
func follow(turns []turn, tasks int) float64 {
	type lease struct {
		done, all int // turns
		ready     float64
	}
	var free [resources]float64
	first, second := lease{all: (tasks + 1) / 2 * len(turns)}, lease{all: tasks / 2 * len(turns)}
	for first.done < first.all || second.done < second.all {
		l := &first
		if first.done == first.all || second.done < second.all && second.ready < first.ready {
			l = &second
		}
		t := turns[l.done%len(turns)]
		free[t.on] = max(free[t.on], l.ready) + t.takes
		l.done, l.ready = l.done+1, free[t.on]+t.travels
	}
	return max(first.ready, second.ready)
}

// turns lists what one task needs, with the sizes of the real messages.
func (j Job) turns(pace wire.Pace) (turns []turn) {
	const leastLeft = 0.01 // a line that heartbeats fill is of no use
	upLeft := max(1-j.onLine(wire.Beats, len(busyHeartbeat()))/pace.Interval.Seconds(), leastLeft)
	down := func(header wire.TaskMessage, data int) {
		turns = append(turns, turn{lineDown, j.onLine(wire.Leases, len(header.Append(nil))+data), j.RoundTrip.Seconds() / 2})
	}
	up := func(header wire.TaskMessage, data int) {
		turns = append(turns, turn{lineUp, j.onLine(wire.Results, len(header.Append(nil))+data) / upLeft, j.RoundTrip.Seconds() / 2})
	}
	answerTime := func(piece int) time.Duration {
		return j.RoundTrip + time.Duration(j.onLine(wire.Leases, piece)*float64(time.Second))
	}

	input, output := int(j.InputBytes), int(j.ResultBytes)
	if input <= wire.MaxInline {
		down(wire.Lease{InputSize: input}, input)
	} else {
		down(wire.Lease{InputSize: input}, 0)
		for piece := range worker.Pieces(input, answerTime) {
			up(wire.Fetch{Offset: input, Length: piece}, 0)
			down(wire.Piece{Offset: input}, piece)
		}
	}
	turns[0].takes += j.onLine(wire.Leases, len(wire.Close{}.Append(nil))) // of the lease before
	turns = append(turns, turn{on: core, takes: j.TaskTime.Seconds()})
	sent := 0
	for piece := range worker.Pieces(output, answerTime) {
		up(wire.Result{Outcome: box.Outcome{WallTime: j.TaskTime, CPUTime: j.TaskTime}, Size: output, Offset: sent}, piece)
		sent += piece
		if sent < output {
			down(wire.Receipt{Have: sent}, 0)
		}
	}
	return turns
}

func (j Job) onLine(topic wire.Topic, size int) float64 {
	return seconds(int64(topic.Framed(size)), j.DirectRate)
}

func busyHeartbeat() []byte {
	numbers := map[string]float64{box.CPU: 1, box.Memory: 1, box.Bandwidth: 1, box.Cores: 1}
	beat := wire.Heartbeat{State: box.Busy, Attributes: wire.AppendAttributes(nil, &box.Attributes{Arch: "arm", Numbers: numbers})}
	return beat.Append(nil)
}
