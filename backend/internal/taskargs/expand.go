package taskargs

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
)

// MaxBytes bounds a task's arguments.
const MaxBytes = 64 << 10

// Task is what a template's placeholders stand for.
type Task struct {
	Span   records.Span
	Number int64
	Seed   box.Seed
}

// Param is a parameter or a column, with one task's value.
type Param struct{ Name, Value string }

// Params returns a sweep's parameters, or the columns that the arguments name. A row that does
// not fit its header has a problem and no values.
func (t *Template) Params(span records.Span) (params []Param, problem string, err error) {
	if !t.input.IsSweep() && !t.UsesColumns() {
		return nil, "", nil
	}
	columns, values, err := t.input.Row(span)
	if bad, ok := errors.AsType[*records.RowError](err); ok {
		return nil, bad.Error(), nil
	}
	for i, name := range columns {
		if t.input.IsSweep() || slices.Contains(t.columns, name) {
			params = append(params, Param{name, values[i]})
		}
	}
	return params, "", err
}

// Expand returns a task's arguments, or else the problem for which it cannot run. The caller
// must not change them.
func (t *Template) Expand(task Task) (args []string, problem string, err error) {
	if !t.varies {
		return t.args, "", nil
	}
	params, problem, err := t.Params(task.Span)
	if problem != "" || err != nil {
		return nil, problem, err
	}
	args = slices.Clone(t.args)
	room := MaxBytes
	for i, tokens := range t.tokens {
		if tokens != nil {
			args[i], problem = t.fill(tokens, task, params)
		}
		room -= len(args[i])
		if room < 0 {
			problem = tooLong
		}
		if problem != "" {
			return nil, problem, nil
		}
	}
	return args, "", nil
}

var tooLong = fmt.Sprintf("with its values the arguments exceed %d KiB: have the program read them from stdin", MaxBytes>>10)

// fill writes one argument in the form that a box reads.
func (t *Template) fill(tokens []token, task Task, params []Param) (arg, problem string) {
	pieces, size := []string{""}, 0
	for _, next := range tokens {
		if next.kind == inputPath {
			pieces = append(pieces, "")
			continue
		}
		text := t.value(next, task, params)
		size += len(text)
		if size > MaxBytes {
			return "", tooLong
		}
		pieces[len(pieces)-1] += text
	}
	escaped := make([]string, len(pieces))
	for i, piece := range pieces {
		escaped[i] = strings.ReplaceAll(piece, "{}", "{{}}")
	}
	arg = strings.Join(escaped, "{}")
	switch {
	case strings.Contains(arg, "\x00"):
		return "", "a value holds a NUL byte, which no argument can: have the program read it from stdin"
	case !slices.Equal(box.SplitAtInput(arg), pieces):
		return "", "brackets in its values would hide the {} in the same argument: give {} an argument of its own"
	}
	return arg, ""
}

func (t *Template) value(of token, task Task, params []Param) string {
	switch of.kind {
	case column:
		return params[slices.IndexFunc(params, func(p Param) bool { return p.Name == of.text })].Value
	case number:
		return strconv.FormatInt(task.Number, 10)
	case seed:
		return strconv.FormatUint(uint64(task.Seed.Short()), 10)
	case fileName:
		if t.input.Files() {
			return t.input.Name(task.Span.First)
		}
		return path.Base(strings.ReplaceAll(t.input.Name(task.Span.First), `\`, "/"))
	default:
		return of.text
	}
}
