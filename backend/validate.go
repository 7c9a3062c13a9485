package backend

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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
	case !printable(j.Name) || !printable(j.Owner):
		return &SpecError{Problem: fmt.Sprintf("the job's name and owner must be printable text of at most %d bytes", maxNameBytes)}
	}
	for i := range j.Blocks {
		b := &j.Blocks[i]
		if err := errors.Join(b.checkInput(), b.checkTasks()); err != nil {
			return &SpecError{b.Name, strings.ReplaceAll(err.Error(), "\n", "; ")}
		}
	}
	_, err := j.Order()
	return err
}

func printable(name string) bool {
	return len(name) <= maxNameBytes && utf8.ValidString(name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (b *BlockSpec) checkInput() error {
	sources := 0
	for _, given := range []bool{!b.Input.File.IsZero(), !b.Input.Directory.IsZero(), b.Input.Range != nil, len(b.After) > 0} {
		if given {
			sources++
		}
	}
	byFiles := !b.Input.Directory.IsZero() || !b.Pre.IsZero()
	switch {
	case b.Name == "" || !printable(b.Name):
		return fmt.Errorf("a block's name must be printable text of 1 to %d bytes", maxNameBytes)
	case sources != 1:
		return errors.New("give exactly one of an input, a range and blocks to come after")
	case strings.ContainsAny(b.RecordStart, "\r\n") || len(b.RecordStart) > maxNameBytes:
		return fmt.Errorf("a record's start must be at most %d bytes of one line", maxNameBytes)
	case byFiles && (b.Chunk > 1 || b.Tasks > 0 || b.AutoChunk || b.RecordStart != ""):
		return errors.New("each file of a directory or of a pre program is one task: drop chunk, tasks and record-start")
	case b.Input.Range != nil && b.RecordStart != "":
		return errors.New("each number of a range is one record: drop record-start")
	case b.Input.Range != nil:
		return b.Input.Range.check()
	}
	return nil
}

func (b *BlockSpec) checkTasks() error {
	switch {
	case b.Chunk < 0 || b.Tasks < 0 || b.Retries < 0 || b.Quorum < 0 || b.Limits.Time < 0 || b.Limits.Memory < 0 || b.Limits.Output < 0:
		return errors.New("chunk, tasks, retries, quorum and limits cannot be negative")
	case b.Chunk > 0 && b.Tasks > 0:
		return errors.New("give chunk or tasks, not both")
	case b.Retries > maxRuns || b.Quorum > maxRuns:
		return fmt.Errorf("retries and quorum can be at most %d", maxRuns)
	case b.Limits.Output > box.MaxPayload:
		return fmt.Errorf("a task's output can be at most %d MiB", box.MaxPayload>>20)
	case !utf8.ValidString(strings.Join(slices.Concat(b.Args, b.Pre.Args, b.Post.Args, []string{b.RecordStart}), " ")):
		return errors.New("arguments and a record's start must be UTF-8 text: put other bytes in the common data")
	case len(strings.Join(b.Args, " ")) > MaxArgBytes:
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
