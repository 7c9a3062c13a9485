package unison

import (
	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
)

// splitter cuts a stage into even pieces: one for each free core, or as many as
// the block's granularity asks for if that is more.
type splitter struct {
	job    backend.Job
	pieces map[backend.Block]*pieces
}

type pieces struct {
	cores int64 // that the stage can count on
	size  int64 // of the smaller pieces
	large int64 // pieces yet to be cut that have one record more
}

func (*splitter) Adapts(backend.Block) bool { return true }

func (s *splitter) Records(b backend.Block, _ backend.Member) int64 {
	p := s.plan(b)
	if p.large == 0 {
		return p.size
	}
	p.large--
	return p.size + 1
}

// plan is made as the stage deals its first task.
func (s *splitter) plan(b backend.Block) *pieces {
	if s.pieces[b] == nil {
		records, cores := max(b.Uncut(), 1), s.freeCores(b.Crew())
		count := cores
		if spec := b.Spec(); spec.Chunk > 0 {
			count = max(count, (records+spec.Chunk-1)/spec.Chunk)
		} else if spec.Tasks > 0 {
			// A resumed stage keeps the granularity of the whole.
			whole := max(b.Progress().Records/spec.Tasks, 1)
			count = max(count, min(spec.Tasks, (records+whole-1)/whole))
		}
		count = min(count, records)
		s.pieces[b] = &pieces{cores: cores, size: records / count, large: records % count}
	}
	return s.pieces[b]
}

// freeCores counts boxes that are still waking too, as if they were like the rest.
func (s *splitter) freeCores(crew backend.Crew) int64 {
	var cores, members int64
	for m := range crew.Members() {
		cores += int64(m.Cores())
		members++
	}
	boxes := crew.Idle()
	if sharers := s.sharers(); sharers > 0 {
		boxes = max(boxes, crew.Len()/sharers)
	} else if supply := crew.Supply(); supply.Audience > 0 {
		boxes = max(boxes, min(share(s.job, crew), supply.Suitable))
	} else {
		boxes = max(boxes, crew.Wanted())
	}
	return max(int64(boxes)*cores/max(members, 1), 1)
}

// sharers counts the jobs on the user's instance, or none if the job has its own.
func (s *splitter) sharers() (count int) {
	if instance := s.job.Spec().Instance; instance != uuid.Nil {
		for other := range s.job.Station() {
			if other.Spec().Instance == instance {
				count++
			}
		}
	}
	return count
}

// mayQueue reports whether a task may queue behind another without leaving a box
// that frees up, or wakes, with nothing to do. Jobs that share an instance take
// their turns in those queues.
func (s *splitter) mayQueue(b backend.Block) bool {
	if s.sharers() > 1 {
		return true
	}
	if p := s.pieces[b]; p != nil {
		return b.Uncut()/p.size > 2*p.cores
	}
	return b.Uncut() > 2*int64(b.Crew().Wanted())
}
