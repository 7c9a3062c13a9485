package store

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"

	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
	"github.com/oddci/oddci/box"
)

// maxLabel is the most that the log and a tag keep of one value.
const maxLabel = 200

// Task is a span of records, and what the program gets with them.
type Task struct {
	records.Span
	Args    []string
	Problem string // why it cannot run
}

// Task finds count records from first on, or fewer where a task must end.
func (p *Prepared) Task(first, count int64) (t Task, err error) {
	if t.Span, err = p.Input.Span(first, count); err != nil {
		return t, err
	}
	if t.Size > box.MaxPayload {
		t.Problem = records.TooLarge(t.Span)
		return t, nil
	}
	t.Args, t.Problem, err = p.expand(t.Span)
	return t, err
}

func (p *Prepared) expand(span records.Span) (args []string, problem string, err error) {
	return p.template.Expand(taskargs.Task{Span: span, Number: p.TaskNumber(span.First), Seed: p.Seeding.Task(span.First)})
}

// TaskNumber returns the [backend.TaskRecord.Task] of the task that starts at a record.
func (p *Prepared) TaskNumber(first int64) int64 {
	if p.adaptive {
		return first + 1
	}
	return p.Grid.Number(first)
}

// sum digests what sets a task apart from the others of its recipe: its input and, if they
// have placeholders, its arguments. So no result counts for a task whose arguments differ.
func (p *Prepared) sum(span records.Span) (journal.InputSum, error) {
	sum, err := p.Input.Sum(span)
	if err == nil && p.template.Varies() {
		var args []string
		args, _, err = p.expand(span)
		sum = sha256.Sum256(fmt.Appendf(sum[:], "%q", args))
	}
	return journal.InputSum(sum[:]), err
}

var oneLine = strings.NewReplacer("\t", `\t`, "\n", `\n`, "\r", `\r`)

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxLabel)], "") }

// label adds to an entry what a user knows its task by.
func (p *Prepared) label(e *journal.Entry, span records.Span) error {
	params, _, err := p.template.Params(span)
	e.Input, e.Params, e.Tag = p.Input.Name(span.First), nil, ""
	for _, param := range params {
		e.Params = append(e.Params, param.Name+"="+clip(param.Value))
	}
	if err != nil || !p.tagged {
		return err
	}
	for _, param := range params {
		e.Tag += oneLine.Replace(clip(param.Value)) + "\t"
	}
	if e.Tag != "" {
		return nil
	}
	tag := strconv.FormatInt(e.Task, 10)
	if unit := p.Input.Unit(); p.Input.Files() {
		tag = e.Input
	} else if (unit == "line" || unit == "number") && !p.adaptive && p.Grid.Tasks() == p.Input.Len {
		tag, err = p.Input.FirstLine(span, maxLabel)
	}
	e.Tag = oneLine.Replace(tag) + "\t"
	return err
}

// recordsKey digests the records with all else that their entries depend on, and a recipe leaves out.
func (p *Prepared) recordsKey() box.Digest {
	if !p.tagged && !p.template.UsesName() {
		return p.Input.Digest
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %t", p.Input.Digest, p.tagged)
	for _, name := range p.Input.Names() {
		fmt.Fprintf(hash, " %q", name)
	}
	return box.Digest(hash.Sum(nil))
}
