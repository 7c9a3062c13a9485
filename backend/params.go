package backend

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/backend/internal/taskargs"
)

// Limits of a sweep.
const (
	MaxParams      = 64
	MaxParamValues = 100_000 // that one parameter lists; a range is not a list
)

// Param is one parameter of a sweep, with either Values or a Range.
type Param struct {
	Name   string   `json:"name"`
	Values []string `json:"values,omitempty"`
	Range  string   `json:"range,omitempty"` // "A..B" or "A..B:STEP", in exact decimals
}

var (
	paramName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]{0,63}$`)
	listItem  = regexp.MustCompile(`(?s)(?:\\,|[^,])*,`)
)

// ParseParam reads "NAME=A,B,…" or "NAME=A..B[:STEP]". In a list, \, is a comma within
// a value, and an item may be a range.
func ParseParam(text string) (Param, error) {
	name, list, _ := strings.Cut(text, "=")
	p := Param{Name: name}
	if list == "" {
		return p, fmt.Errorf("%.80q has no values: want NAME=A,B,C or NAME=A..B:STEP", text)
	}
	var items []string
	for _, item := range listItem.FindAllString(list+",", -1) {
		items = append(items, strings.ReplaceAll(item[:len(item)-1], `\,`, ","))
	}
	if len(items) == 1 && records.LooksLikeRange(list) {
		p.Range, items = list, nil
	}
	for _, item := range items {
		if err := p.add(item); err != nil {
			return p, err
		}
	}
	_, err := p.axis()
	return p, err
}

func (p *Param) add(item string) error {
	if !records.LooksLikeRange(item) {
		p.Values = append(p.Values, item)
		return nil
	}
	numbers, err := records.ParseDecimals(item)
	for i := int64(0); i < numbers.Len && len(p.Values) <= MaxParamValues; i++ {
		p.Values = append(p.Values, numbers.At(i))
	}
	return err
}

func (p *Param) axis() (axis records.Axis, err error) {
	axis.Name = p.Name
	switch {
	case !paramName.MatchString(p.Name):
		err = fmt.Errorf("%.80q cannot name a parameter: use up to 64 letters, digits and _ . -, starting with a letter", p.Name)
	case (len(p.Values) == 0) == (p.Range == ""):
		err = fmt.Errorf("give the parameter %s either values or a range", p.Name)
	case len(p.Values) > MaxParamValues:
		err = fmt.Errorf("the parameter %s lists more than %d values: give a single range, or a CSV file as the input", p.Name, MaxParamValues)
	case slices.ContainsFunc(p.Values, func(value string) bool { return !isArgument(value) || len(value) > MaxArgBytes }):
		err = fmt.Errorf("each value of the parameter %s must be UTF-8 text of at most %d KiB", p.Name, MaxArgBytes>>10)
	case p.Range != "":
		axis.Range, err = records.ParseDecimals(p.Range)
	default:
		axis.Values = p.Values
	}
	return axis, err
}

func isArgument(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// Sweep returns the points of the block's parameters, for the backend's own packages.
func (b *BlockSpec) Sweep() (*records.Input, error) {
	if len(b.Params) > MaxParams {
		return nil, fmt.Errorf("it has %d parameters and the limit is %d: give a CSV file as the input", len(b.Params), MaxParams)
	}
	var axes []records.Axis
	points := int64(1)
	for i, p := range b.Params {
		axis, err := p.axis()
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(b.Params[:i], func(earlier Param) bool { return earlier.Name == p.Name }):
			return nil, fmt.Errorf("the parameter %s is given twice: list all its values at once, with commas", p.Name)
		case axis.Len() > MaxRecords/points:
			return nil, fmt.Errorf("its parameters make more than %d points: split the job", int64(MaxRecords))
		}
		axes, points = append(axes, axis), points*axis.Len()
	}
	return records.Sweep(axes), nil
}

func (b *BlockSpec) checkParams() error {
	if b.Chunk > 1 || b.Tasks > 0 || b.AutoChunk || b.Format != "" || b.RecordStart != "" || !b.Pre.IsZero() {
		return errors.New("each point of a sweep is one task: drop chunk, tasks, format, record-start and pre")
	}
	_, err := b.Sweep()
	return err
}

func (b *BlockSpec) checkEnv() error {
	for _, variable := range b.Env {
		name, _, found := strings.Cut(variable, "=")
		switch {
		case !found || name == "" || !isArgument(variable):
			return fmt.Errorf("the environment variable %.80q is not NAME=VALUE in UTF-8 text", variable)
		case slices.Contains([]string{"PWD", "TMPDIR", "ODDCI_SEED", "ODDCI_OUT", "ODDCI_CHECKPOINT"}, name):
			return fmt.Errorf("the sandbox sets %s itself: use another variable", name)
		}
	}
	return nil
}

// Template returns the block's arguments over its records, for the backend's own packages.
// With adaptive, a plugin sizes the tasks.
func (b *BlockSpec) Template(input *records.Input, adaptive bool) (*taskargs.Template, error) {
	if b.LiteralArgs {
		return taskargs.Literal(b.Args, input), nil
	}
	template, err := taskargs.Compile(b.Args, input)
	if err == nil && template.UsesColumns() && (adaptive || input.Grid(b.Chunk, b.Tasks).Tasks() < input.Len) {
		err = errors.New("the arguments name a column, so each row is one task: drop chunk, tasks and any plugin that sizes tasks")
	}
	return template, err
}
