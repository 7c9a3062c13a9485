package simulation

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/pna/worker"
)

type submitted struct {
	id      uuid.UUID
	records int64 // of each block
	blocks  int64
	output  []byte
}

func (h *history) randomImage() box.Image {
	image := h.newImage(1 + h.rand.IntN(6000))
	if h.rand.IntN(3) == 0 {
		image.Data = h.noise(1 + h.rand.IntN(3000))
	}
	return image
}

// signed marks each line with the program and data that ran, as they came off the air.
func signed(code, data, input []byte) (output []byte) {
	for line := range bytes.Lines(input) {
		output = fmt.Appendf(output, "%x %x %s", crc32.ChecksumIEEE(code), crc32.ChecksumIEEE(data), line)
	}
	return output
}

// sign is the program of every task. One run in a hundred outlasts a lease's renewal.
func (h *history) sign(run *worker.Run) ([]byte, time.Duration) {
	longest := 3 * time.Second
	if h.rand.IntN(100) == 0 {
		longest = 50 * time.Second
	}
	return signed(run.Program.Code.Bytes, run.Program.Data.Bytes, run.Input), h.upTo(longest)
}

// evictor is a plugin that ignores one box for each job, the first that joins.
type evictor struct {
	job  backend.Job
	done map[uuid.UUID]bool // by job; it outlives restarts
}

func (e evictor) Observe(event backend.Event) {
	if event.Kind == backend.MemberJoined && !e.done[e.job.ID()] {
		e.done[e.job.ID()] = true
		e.job.SetStanding(event.Member.ID(), backend.Standing{Ignored: true})
	}
}

func newEvictor() backend.Factory {
	done := map[uuid.UUID]bool{}
	return func(job backend.Job, _ backend.Settings) (backend.Plugin, error) {
		return backend.Plugin{Observer: evictor{job, done}}, nil
	}
}

// submit starts a job of one block or two, on a provisioned instance or on its own.
func (h *history) submit(on *provisioned) {
	job := submitted{records: 1 + h.rand.Int64N(12), blocks: 1 + h.rand.Int64N(2)}
	for i := range job.records {
		padding := 0
		if h.rand.IntN(20) == 0 {
			padding = h.rand.IntN(50_000) // travels in pieces
		}
		job.output = fmt.Appendf(job.output, "%d.%d%s\n", len(h.jobs), i, strings.Repeat(".", padding))
	}
	spec := backend.JobSpec{Size: 1 + h.rand.IntN(6)}
	if on == nil && h.reserve > 1 && h.rand.IntN(2) == 0 {
		spec.Plugins = map[string]backend.Settings{"evict": nil}
	}
	for i := range job.blocks {
		block := backend.BlockSpec{Name: fmt.Sprint("b", i), Chunk: 1 + h.rand.Int64N(3)}
		if i == 0 {
			block.Input.File = h.Put(job.output)
		} else {
			block.After = []string{"b0"}
		}
		if on == nil {
			block.Image = h.randomImage()
		} else {
			block.Image, spec.Instance, spec.Size, on.used = on.image, on.id, 0, true
		}
		job.output = signed(h.blobs[block.Image.Programs[box.WASI]].Bytes, h.blobs[block.Image.Data].Bytes, job.output)
		spec.Blocks = append(spec.Blocks, block)
	}
	var err error
	job.id, err = h.Submit(spec)
	h.must(err)
	if h.Status(job.id).State != "" { // otherwise the station died before it had stored the job
		h.jobs = append(h.jobs, job)
	}
}

// wantJobsDone checks that each record was accepted once, and returns the tasks.
func (h *history) wantJobsDone() (all []backend.TaskRecord) {
	h.t.Helper()
	for _, job := range h.jobs {
		status := h.Wait(job.id, time.Hour)
		if h.must(h.err); status.State != backend.Done || status.Retried != 0 {
			h.t.Fatalf("the job is %s: %+v\non air: %+v", status.State, status, h.aired.Orders)
		}
		output, err := h.Output(job.id)
		if h.must(err); !bytes.Equal(output, job.output) {
			h.t.Fatalf("the output is %.200q, want %.200q", output, job.output)
		}
		tasks, err := h.Log(job.id)
		h.must(err)
		slices.SortFunc(tasks, func(a, b backend.TaskRecord) int {
			return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.First, b.First))
		})
		var accepted int64
		for _, task := range tasks {
			if task.First != accepted%job.records {
				h.t.Fatalf("record %d is accepted twice or never: %+v", accepted%job.records, tasks)
			}
			accepted += task.Records
		}
		if accepted != job.records*job.blocks {
			h.t.Fatalf("%d records are accepted, want %d", accepted, job.records*job.blocks)
		}
		all = append(all, tasks...)
	}
	return all
}
