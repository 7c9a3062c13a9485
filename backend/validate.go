package backend

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/units"
)

const maxNameBytes = 200

// SpecError is a fault in a [JobSpec]. It matches [ErrInvalid].
type SpecError struct {
	Block   string // empty when the job as a whole is at fault
	Problem string
}

func (e *SpecError) Error() string {
	if e.Block == "" {
		return e.Problem
	}
	return fmt.Sprintf("block %.200q: %s", e.Block, e.Problem)
}

// Unwrap returns [ErrInvalid].
func (e *SpecError) Unwrap() error { return ErrInvalid }

// Validate returns the spec's first fault as a [*SpecError]. Blobs, plugins and
// the instance are checked when the job is submitted.
func (j *JobSpec) Validate() error {
	switch {
	case len(j.Blocks) == 0:
		return &SpecError{Problem: "the job has no blocks: add one"}
	case len(j.Blocks) > MaxBlocks:
		return &SpecError{Problem: fmt.Sprintf("the job has %d blocks and the limit is %d: split it", len(j.Blocks), MaxBlocks)}
	case j.Size < 0:
		return &SpecError{Problem: "the size is negative: give a number of boxes"}
	case j.Seed != nil && *j.Seed > MaxSeed:
		return &SpecError{Problem: fmt.Sprintf("the seed is too large: give 0 to %d", uint64(MaxSeed))}
	case !printable(j.Name) || !printable(j.Owner):
		return &SpecError{Problem: fmt.Sprintf("the job's name and owner must be printable text of at most %d bytes", maxNameBytes)}
	}
	for i := range j.Blocks {
		b := &j.Blocks[i]
		if err := errors.Join(b.checkInput(), b.checkTasks(), b.checkMemory(), b.checkEnv()); err != nil {
			return &SpecError{b.Name, strings.ReplaceAll(err.Error(), "\n", "; ")}
		}
	}
	if err := j.Names.Validate(); err != nil {
		return err
	}
	_, err := j.Order()
	return err
}

func printable(name string) bool {
	return len(name) <= maxNameBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (b *BlockSpec) checkInput() error {
	switch {
	case b.Name == "" || !printable(b.Name):
		return fmt.Errorf("a block's name must be printable text of 1 to %d bytes", maxNameBytes)
	case countTrue(!b.Input.IsZero(), len(b.Inputs) > 0, len(b.After) > 0, len(b.Params) > 0) != 1:
		return errOneSource
	case len(b.Params) > 0:
		return b.checkParams()
	case len(b.Inputs) > MaxInputs:
		return fmt.Errorf("it has %d inputs and the limit is %d: join some, or put them in a directory", len(b.Inputs), MaxInputs)
	}
	inputs, numbers := b.OwnInputs(), int64(0)
	for _, input := range inputs {
		switch {
		case countTrue(!input.File.IsZero(), !input.Directory.IsZero(), input.Range != nil) != 1:
			return errOneSource
		case input.File.IsZero() != inputs[0].File.IsZero() || input.Directory.IsZero() != inputs[0].Directory.IsZero():
			return errors.New("its inputs must be all files, all directories or all ranges: give each kind a block of its own")
		case input.Range != nil:
			if err := input.Range.check(); err != nil {
				return err
			}
			numbers += input.Range.Last - input.Range.First + 1
		}
	}
	if numbers > MaxRecords {
		return fmt.Errorf("its ranges have more than %d numbers: split the job", int64(MaxRecords))
	}
	return b.checkFormat(numbers > 0)
}

var errOneSource = errors.New("give exactly one of an input, a range, parameters and blocks to come after")

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

func (b *BlockSpec) checkFormat(ranges bool) error {
	structured := !slices.Contains([]Format{"", Lines, Raw}, b.Format)
	switch {
	case b.Format != "" && !slices.Contains(records.Formats, string(b.Format)):
		return fmt.Errorf("there is no format %.40q: choose from %s", b.Format, strings.Join(records.Formats, ", "))
	case strings.ContainsAny(b.RecordStart, "\r\n") || len(b.RecordStart) > maxNameBytes:
		return fmt.Errorf("a record's start must be at most %d bytes of one line", maxNameBytes)
	case b.TaskPerFile() && (b.Chunk > 1 || b.Tasks > 0 || b.AutoChunk || b.RecordStart != "" || structured):
		return errors.New("each file of a directory or of a pre program is one task: drop chunk, tasks, format and record-start")
	case ranges && (b.RecordStart != "" || structured):
		return errors.New("each number of a range is one record: drop format and record-start")
	case structured && b.RecordStart != "":
		return fmt.Errorf("the format %s says where a record starts: drop format or record-start", b.Format)
	}
	return nil
}

// WASIOnly reports whether the block's tasks have no native build.
func (b *BlockSpec) WASIOnly() bool {
	return len(b.Image.Programs) == 1 && !b.Image.Programs[box.WASI].IsZero()
}

func (b *BlockSpec) checkMemory() error {
	const wasiPage = 64 << 10
	for _, memory := range []int64{b.Limits.Memory, b.Pre.Limits.Memory, b.Post.Limits.Memory} {
		if memory > 0 && memory < wasiPage {
			return fmt.Errorf("no program runs in %d bytes of memory: give at least %d KiB", memory, wasiPage>>10)
		}
	}
	if b.WASIOnly() && b.Limits.Memory > MaxWASIMemory || max(b.Pre.Limits.Memory, b.Post.Limits.Memory) > MaxWASIMemory {
		return fmt.Errorf("a WASI program can address at most %d GiB of memory: ask for less, or give the tasks a native build", MaxWASIMemory>>30)
	}
	return nil
}

func (b *BlockSpec) checkTasks() error {
	switch {
	case b.Chunk < 0 || b.Tasks < 0 || b.Retries < 0 || b.Quorum < 0 || b.Limits.Time < 0 || b.Limits.Memory < 0 || b.Limits.Output < 0:
		return errors.New("chunk, tasks, retries, quorum and limits cannot be negative")
	case b.Tag && !b.Post.IsZero():
		return errors.New("tags go on the joined results, which a post program replaces: drop tag or post")
	case b.Chunk > 0 && b.Tasks > 0:
		return errors.New("give chunk or tasks, not both")
	case b.Retries > maxRuns || b.Quorum > maxRuns:
		return fmt.Errorf("retries and quorum can be at most %d", maxRuns)
	case b.Limits.Output > box.MaxPayload:
		return fmt.Errorf("a task's output can be at most %d MiB", box.MaxPayload>>20)
	case !utf8.ValidString(strings.Join(slices.Concat(b.Args, b.Pre.Args, b.Post.Args, []string{b.RecordStart}), " ")):
		return errors.New("arguments and a record's start must be UTF-8 text: put other bytes in the common data")
	case len(strings.Join(slices.Concat(b.Args, b.Env), " ")) > MaxArgBytes:
		return fmt.Errorf("the arguments exceed %d KiB: put them in the common data", MaxArgBytes>>10)
	}
	return nil
}

const maxRuns = 100

// ParseRange reads "A..B".
func ParseRange(text string) (Range, error) {
	from, to, _ := strings.Cut(text, "..")
	first, okFirst := parseWhole(from)
	last, okLast := parseWhole(to)
	if !okFirst || !okLast {
		return Range{}, fmt.Errorf("%.80q is not a range: want two whole numbers, such as 1..1000 or 1..1e6", text)
	}
	r := Range{first, last}
	return r, r.check()
}

func parseWhole(text string) (int64, bool) {
	if exact, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
		return exact, true
	}
	var count units.Count
	err := count.Set(text)
	return int64(count), err == nil
}

func (r Range) check() error {
	switch {
	case r.Last < r.First:
		return fmt.Errorf("the range %d..%d runs backwards: put the smaller number first", r.First, r.Last)
	case uint64(r.Last-r.First) >= MaxRecords:
		return fmt.Errorf("the range %d..%d has more than %d numbers: split it", r.First, r.Last, int64(MaxRecords))
	}
	return nil
}

// Order returns the indexes of the blocks, parents before their children. A
// duplicate name, an unknown parent or a cycle is a [*SpecError].
func (j *JobSpec) Order() ([]int, error) {
	walk := orderWalk{blocks: j.Blocks, index: map[string]int{}, visited: make([]visit, len(j.Blocks))}
	for i := range j.Blocks {
		name := j.Blocks[i].Name
		if _, taken := walk.index[name]; taken {
			return nil, &SpecError{name, "two blocks have this name: rename one"}
		}
		walk.index[name] = i
	}
	for i := range j.Blocks {
		if err := walk.visit(i); err != nil {
			return nil, err
		}
	}
	return walk.order, nil
}

type visit uint8

const (
	unseen visit = iota
	onPath
	ordered
)

type orderWalk struct {
	blocks  []BlockSpec
	index   map[string]int
	visited []visit
	path    []string
	order   []int
}

func (w *orderWalk) visit(i int) error {
	name := w.blocks[i].Name
	switch w.visited[i] {
	case ordered:
		return nil
	case onPath:
		cycle := strings.Join(w.path[slices.Index(w.path, name):], " after ")
		return &SpecError{name, fmt.Sprintf("it waits for itself (%s after %s): break the cycle", cycle, name)}
	}
	w.visited[i], w.path = onPath, append(w.path, name)
	for _, parent := range w.blocks[i].After {
		p, known := w.index[parent]
		if !known {
			return &SpecError{name, fmt.Sprintf("it comes after %.200q, and no block has that name", parent)}
		}
		if err := w.visit(p); err != nil {
			return err
		}
	}
	w.visited[i], w.path, w.order = ordered, w.path[:len(w.path)-1], append(w.order, i)
	return nil
}
