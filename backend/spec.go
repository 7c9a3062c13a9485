package backend

import (
	"slices"

	"github.com/google/uuid"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
	"github.com/oddci/oddci/box"
)

// Defaults and limits of a job.
const (
	DefaultRetries = 2    // what a front end should put in BlockSpec.Retries
	DefaultSize    = 1000 // the most boxes that a job without a Size takes
	MaxBlocks      = 10_000
	MaxInputs      = 10_000            // of one block
	MaxRecords     = 1 << 40           // of one block
	MaxArgBytes    = taskargs.MaxBytes // with the environment
	MaxWASIMemory  = 4 << 30           // all that a module can address
	MaxSeed        = 1<<53 - 1         // so that JavaScript reads it exactly
	MaxStderrBytes = 16 << 20          // that a job keeps of all its tasks
)

// Format says how an input is cut into records. Without one, a file's extension
// decides, and then its content.
type Format string

// The formats. In all but Raw, a file in gzip or zstd is unpacked, UTF-16 becomes
// UTF-8, and lines that end in CR alone get LF.
const (
	Lines Format = records.Lines
	FASTA Format = records.FASTA
	FASTQ Format = records.FASTQ
	CSV   Format = records.CSV // each task gets the header and its rows
	TSV   Format = records.TSV
	Raw   Format = records.Raw // lines, with no byte changed and no hidden file left out
)

// JobSpec is all that there is to say about a job. It is plain data, and names
// programs and inputs by their digests in a [Blobs].
type JobSpec struct {
	Name  string `json:"name,omitempty"`
	Owner string `json:"owner,omitempty"`

	// Seed decides the tasks' random numbers, with each task's block and first record.
	// Without it the job gets a new one, which its status shows. With it, a result is
	// reused only if its task had the very same numbers.
	Seed *uint64 `json:"seed,omitempty"`
	// Reuse takes results over from the owner's earlier jobs. Otherwise every task runs.
	Reuse bool `json:"reuse,omitempty"`

	// Size is the most boxes that the job holds at once, over all its instances.
	// It takes no more than it has runnable tasks for.
	Size int `json:"size,omitempty"`
	// Instance, when set, was provisioned by the user and runs every task, so
	// each block with tasks must have its image. The job never resizes it, and
	// jobs that share it take turns, the oldest first.
	Instance uuid.UUID `json:"instance,omitzero"`

	// Blocks may stand in any order. The job's output is that of the childless
	// ones, in this order.
	Blocks []BlockSpec `json:"blocks"`
	// Plugins are registered names, each with its settings, which may be nil.
	Plugins map[string]Settings `json:"plugins,omitempty"`
	// Names says what to call the programs and the common data.
	Names Names `json:"names,omitempty"`
}

// BlockSpec is a pre-process, parallel tasks and a post-process.
type BlockSpec struct {
	Name string `json:"name"`

	// A block reads the outputs of the blocks named in After, joined in that order,
	// or its own Input, or several Inputs of one kind, one after another. Or it is a
	// sweep: a task for each combination of the values of Params, the last varying fastest.
	After  []string `json:"after,omitempty"`
	Input  Input    `json:"input,omitzero"`
	Inputs []Input  `json:"inputs,omitempty"`
	Params []Param  `json:"params,omitempty"`

	// Pre reads the input on stdin and writes one file per task into out/.
	// Without it Format says what a record is or, given RecordStart, a record is all
	// from one line that starts so to the next.
	Pre         Step   `json:"pre,omitzero"`
	Format      Format `json:"format,omitempty"`
	RecordStart string `json:"record_start,omitempty"`

	// Chunk is the records in a task; Tasks instead cuts the input into that many
	// even parts. With neither, a task is one record. A file of a directory or of
	// Pre is always a task of its own. AutoChunk asks for a [Sizer].
	Chunk     int64 `json:"chunk,omitempty"`
	Tasks     int64 `json:"tasks,omitempty"`
	AutoChunk bool  `json:"auto_chunk,omitempty"`

	// Image runs the tasks. A block whose image has no program has no tasks, and
	// passes its input on. Pre and Post see the image's common data too.
	Image   box.Image        `json:"image,omitzero"`
	Args    []string         `json:"args,omitempty"`
	Require box.Requirements `json:"require,omitempty"`
	Limits  box.Limits       `json:"limits,omitzero"`
	Retries int              `json:"retries,omitempty"` // further runs after a failed one
	Quorum  int              `json:"quorum,omitempty"`  // boxes that must agree; above 1 it needs a [Verifier]

	// In Args, {NAME} is a parameter or a column, {#} the task's number, {seed} its seed,
	// {name} its input file's name and {} a file that holds its input. Doubled braces are
	// literal. With LiteralArgs only {} is a placeholder.
	LiteralArgs bool     `json:"literal_args,omitempty"`
	Env         []string `json:"env,omitempty"` // NAME=VALUE, for the tasks
	// Tag starts each line of the joined results with what tells its task from the others, and a tab.
	Tag bool `json:"tag,omitempty"`

	// Post reads in/*, the tasks' results, whose names sort in input order, and
	// writes the block's output. Without it the results are joined.
	Post Step `json:"post,omitzero"`
}

// HasTasks reports whether the block runs anything on boxes.
func (b *BlockSpec) HasTasks() bool { return len(b.Image.Programs) > 0 }

// Requirements returns what a box must offer: Require, and the memory of Limits if that is set.
func (b *BlockSpec) Requirements() box.Requirements {
	if b.Limits.Memory <= 0 {
		return b.Require
	}
	mebibytes := (b.Limits.Memory-1)>>20 + 1
	return append(slices.Clip(b.Require), box.Condition{Name: box.Memory, Operator: box.AtLeast, Number: float64(mebibytes)})
}

// OwnInputs returns Input or Inputs, whichever the block has.
func (b *BlockSpec) OwnInputs() []Input {
	if b.Input.IsZero() {
		return b.Inputs
	}
	return []Input{b.Input}
}

// SetInputs sets Input or, if there are several, Inputs.
func (b *BlockSpec) SetInputs(inputs ...Input) {
	b.Input, b.Inputs = Input{}, inputs
	if len(inputs) == 1 {
		b.Input, b.Inputs = inputs[0], nil
	}
}

// TaskPerFile reports whether the block's records are the files of a directory or of Pre.
func (b *BlockSpec) TaskPerFile() bool {
	inputs := b.OwnInputs()
	return !b.Pre.IsZero() || len(inputs) > 0 && !inputs[0].Directory.IsZero()
}

// Step is a WASI program that runs in the station's sandbox.
type Step struct {
	Program box.Digest `json:"program"`
	Args    []string   `json:"args,omitempty"`
	Limits  box.Limits `json:"limits,omitzero"`
}

// IsZero reports whether there is no such step.
func (s Step) IsZero() bool { return s.Program.IsZero() }

// Input is one of a file, a directory and a range.
type Input struct {
	Name      string     `json:"name,omitempty"` // such as the user's path; its extension implies a Format
	File      box.Digest `json:"file,omitzero"`
	Directory box.Digest `json:"directory,omitzero"` // a tar archive, as [WriteDirectory] makes
	Range     *Range     `json:"range,omitempty"`
}

// IsZero reports whether there is no input.
func (i Input) IsZero() bool { return i.File.IsZero() && i.Directory.IsZero() && i.Range == nil }

// Range is one line per number, both ends included.
type Range struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// Digests lists the blobs that the job needs. One may appear several times.
func (j *JobSpec) Digests() []box.Digest {
	var all []box.Digest
	for i := range j.Blocks {
		b := &j.Blocks[i]
		all = append(all, b.Image.Digests()...)
		for _, input := range b.OwnInputs() {
			all = append(all, input.File, input.Directory)
		}
		all = append(all, b.Pre.Program, b.Post.Program)
	}
	return slices.DeleteFunc(all, box.Digest.IsZero)
}
