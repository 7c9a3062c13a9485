package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/msglog"
	"github.com/oddci/oddci/internal/stored"
)

// NoteFormat is the format in which notes are written.
const NoteFormat = 2

// Note is one step in a job's life, stored as JSON. One of its pointers is set.
type Note struct {
	Format  int                  `json:"format,omitempty"` // the first has none
	Start   *Start               `json:"start,omitempty"`
	Block   *Checkpoint          `json:"block,omitempty"`
	Ignored *backend.BoxStanding `json:"ignored,omitempty"`
	End     *backend.JobStatus   `json:"end,omitempty"`
	// Boxes comes with End, and lists those that have returned an accepted result.
	Boxes []box.ID `json:"boxes,omitempty"`
	// Damage marks an End that reports lost or damaged records. No block then counts as done
	// until its results are gathered again.
	Damage bool `json:"damage,omitempty"`
}

// Start is a job's submission or resumption.
type Start struct {
	Spec      backend.JobSpec `json:"spec"`
	Submitted time.Time       `json:"submitted"`
	Seed      uint64          `json:"seed,omitempty"`
	// Started is when this run began, and Ran how long the earlier ones took.
	Started time.Time     `json:"started,omitzero"`
	Ran     time.Duration `json:"ran,omitempty"`
	// Generations counts, by name, how often a block was told to run afresh.
	Generations map[string]int  `json:"generations,omitempty"`
	Receipt     backend.Receipt `json:"receipt,omitzero"`
	// Upgraded marks a job that was submitted before blocks had a format.
	Upgraded bool `json:"upgraded,omitempty"`
}

// Checkpoint says where a block's results are and, once it is done, its output.
type Checkpoint struct {
	Name     string           `json:"name"`
	Key      box.Digest       `json:"key"`               // of all that decides its output
	Results  string           `json:"results,omitempty"` // their subject
	Done     bool             `json:"done,omitempty"`
	Output   box.Digest       `json:"output,omitzero"` // a blob; without one, the results joined
	Progress backend.Progress `json:"progress,omitzero"`
	Bytes    int64            `json:"bytes,omitempty"`
	Stderr   int64            `json:"stderr,omitempty"` // bytes that its tasks keep
	Written  time.Time        `json:"written,omitzero"`
}

// Job is what a job's notes add up to.
type Job struct {
	ID uuid.UUID
	Start
	Blocks  map[string]Checkpoint // only those that hold for Spec
	Ignored []backend.BoxStanding
	End     *backend.JobStatus // nil while it runs

	Reported uint64 // damage up to this sequence number has been reported
	Damaged  int    // later records that are malformed

	Boxes  map[box.ID]struct{} // that returned a result, as far as the notes and the counted results say
	Active time.Time           // when it is last known to have run
}

// SawActive notes a time at which the job ran.
func (j *Job) SawActive(t time.Time) {
	if t.After(j.Active) {
		j.Active = t
	}
}

// RunTime returns how long the job is known to have run, over all resumptions.
func (j *Job) RunTime() time.Duration {
	switch {
	case j.End != nil:
		return time.Duration(j.End.MakespanSeconds * float64(time.Second))
	case !j.Started.IsZero() && j.Active.After(j.Started):
		return j.Ran + j.Active.Sub(j.Started)
	}
	return j.Ran
}

// LoadJob reads a job's notes, and counts those that are damaged. Without a start it
// returns the job too, with [NoSuchJob].
func LoadJob(ctx context.Context, log msglog.Log, id uuid.UUID) (*Job, error) {
	job := &Job{ID: id, Blocks: map[string]Checkpoint{}, Boxes: map[box.ID]struct{}{}}
	for record, err := range msglog.Read(ctx, log, NotesOf(id), 0) {
		if err != nil && !errors.Is(err, msglog.ErrDamaged) {
			return nil, err
		}
		var note Note
		if err == nil {
			note, err = stored.Decode[Note](record.Data, NoteFormat)
		}
		if errors.Is(err, stored.ErrNewer) {
			return nil, err
		} else if err != nil {
			job.Damaged++
			continue
		}
		if job.apply(note) != nil {
			job.Damaged++
		}
		if note.Damage {
			job.Reported, job.Damaged = record.Sequence, 0
		}
	}
	if len(job.Spec.Blocks) == 0 {
		return job, NoSuchJob(id)
	}
	return job, nil
}

func (j *Job) apply(note Note) error {
	switch {
	case note.Start != nil:
		j.Start, j.Ignored, j.End = *note.Start, nil, nil
		if note.Format < NoteFormat {
			j.upgrade()
		}
		// For good: what they name may be deleted before a later spec matches them.
		return j.dropStaleCheckpoints()
	case note.Block != nil:
		j.Blocks[note.Block.Name] = *note.Block
		j.SawActive(note.Block.Written)
	case note.Ignored != nil:
		j.Ignored = append(j.Ignored, *note.Ignored)
	case note.End != nil:
		for _, id := range note.Boxes {
			j.Boxes[id] = struct{}{}
		}
		j.End = note.End
		if note.Damage {
			j.ReopenBlocks()
		}
	}
	return nil
}

// ReopenBlocks has no block count as done.
func (j *Job) ReopenBlocks() {
	for name, c := range j.Blocks {
		c.Done, c.Output = false, box.Digest{}
		j.Blocks[name] = c
	}
}

// NoSuchJob is the error for an unknown id.
func NoSuchJob(id uuid.UUID) error { return fmt.Errorf("job %s: %w", id, backend.ErrNotFound) }

func (j *Job) dropStaleCheckpoints() error {
	keys, err := j.Keys()
	maps.DeleteFunc(j.Blocks, func(name string, c Checkpoint) bool { return c.Key != keys[name] })
	return err
}

// Resume makes the job ready to start again, with the options' changes.
func (j *Job) Resume(options backend.ResumeOptions) error {
	if options.Spec != nil {
		spec := *options.Spec
		spec.Owner = j.Spec.Owner
		j.keepRecords(&spec)
		j.Spec = spec
	}
	if err := j.Spec.Validate(); err != nil {
		return err
	}
	j.takeChosenSeed()
	j.Ran, j.Started = j.RunTime(), time.Time{}
	j.Ignored, j.End = nil, nil
	if options.From != "" {
		if err := j.renewFrom(options.From); err != nil {
			return err
		}
	}
	return j.dropStaleCheckpoints()
}

func (j *Job) renewFrom(name string) error {
	order, err := j.Spec.Order()
	renewed := map[string]bool{}
	for _, i := range order {
		b := &j.Spec.Blocks[i]
		if b.Name == name || slices.ContainsFunc(b.After, func(parent string) bool { return renewed[parent] }) {
			renewed[b.Name] = true
		}
	}
	if len(renewed) == 0 {
		return &backend.SpecError{Block: name, Problem: "the job has no such block to resume from"}
	}
	if j.Generations == nil {
		j.Generations = map[string]int{}
	}
	for name := range renewed {
		j.Generations[name]++
	}
	return err
}

// Digests lists the blobs that the job keeps alive.
func (j *Job) Digests() []box.Digest {
	digests := j.Spec.Digests()
	for _, checkpoint := range j.Blocks {
		if !checkpoint.Output.IsZero() {
			digests = append(digests, checkpoint.Output)
		}
	}
	return digests
}

// CopySpec returns the spec as it will read back from the journal, sharing no
// memory with it.
func CopySpec(spec backend.JobSpec) (copied backend.JobSpec, err error) {
	text, err := json.Marshal(spec)
	if err == nil {
		err = json.Unmarshal(text, &copied)
	}
	if err != nil {
		return copied, &backend.SpecError{Problem: err.Error()}
	}
	return copied, nil
}
