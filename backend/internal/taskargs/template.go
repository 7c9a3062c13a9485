// Package taskargs fills in the placeholders of a block's arguments, for each task.
//
// A value goes into the one argument that names it, and is never searched for placeholders.
// The box replaces {} later, so each {} that a value brings is escaped for it.
package taskargs

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/oddci/oddci/backend/internal/records"
	"github.com/oddci/oddci/box"
)

// The placeholders that every block has. A column or a parameter of the same name goes first.
const (
	Number = "#"
	Seed   = "seed"
	Name   = "name"
)

var (
	builtIn = []string{Number, Seed, Name}
	braces  = regexp.MustCompile(`\{\{[^{}]+\}\}|\{[^{}]+\}`)
)

// Mentions reports whether an argument holds one of those placeholders or, given none, any of the three.
func Mentions(args []string, names ...string) bool {
	if len(names) == 0 {
		names = builtIn
	}
	return slices.ContainsFunc(args, func(arg string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(arg, "{"+name+"}") })
	})
}

// Template is a block's arguments over its input. It is safe for concurrent use.
type Template struct {
	input   *records.Input
	args    []string
	tokens  [][]token // by argument; nil for one that stays as it is
	columns []string  // those that the arguments name, in their order
	varies  bool
	named   bool
}

type token struct {
	kind kind
	text string // literal, or a column's name
}

type kind uint8

const (
	literal kind = iota
	inputPath
	column
	number
	seed
	fileName
)

// Literal returns a template whose arguments have no placeholder but {}.
func Literal(args []string, input *records.Input) *Template {
	return &Template{input: input, args: args}
}

// Compile finds the placeholders, and refuses those that the input has no values for.
func Compile(args []string, input *records.Input) (*Template, error) {
	if input.Len == 0 {
		return Literal(args, input), nil
	}
	c := compiler{Template: Literal(args, input), bySource: input.Columns()}
	c.known = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.bySource...))))
	c.tokens = make([][]token, len(args))
	for i, arg := range args {
		if err := c.compile(i, arg); err != nil {
			return nil, err
		}
	}
	return c.Template, nil
}

// Varies reports whether the arguments differ from what was written.
func (t *Template) Varies() bool { return t.varies }

// UsesColumns reports whether a task has to be one row.
func (t *Template) UsesColumns() bool { return len(t.columns) > 0 }

// UsesName reports whether the arguments hold the name of the input's file.
func (t *Template) UsesName() bool { return t.named }

type compiler struct {
	*Template
	bySource [][]string
	known    []string // the columns of all sources
}

func (c *compiler) compile(index int, arg string) error {
	var tokens []token
	changed := false
	for i, piece := range box.SplitAtInput(arg) {
		if i > 0 {
			tokens = append(tokens, token{kind: inputPath})
		}
		from := 0
		for _, at := range braces.FindAllStringIndex(piece, -1) {
			written := piece[at[0]:at[1]]
			next, err := c.resolve(written)
			if err != nil {
				return err
			}
			changed = changed || next != token{literal, written}
			tokens, from = append(tokens, token{literal, piece[from:at[0]]}, next), at[1]
		}
		tokens = append(tokens, token{literal, piece[from:]})
	}
	if changed {
		c.tokens[index], c.varies = tokens, true
	}
	return nil
}

// resolve says what a word in single or double braces stands for.
func (c *compiler) resolve(written string) (token, error) {
	word := strings.Trim(written, "{}")
	isColumn := slices.Contains(c.known, word)
	meant := ""
	if !isColumn && !slices.Contains(builtIn, word) {
		meant = closest(word, c.known)
		if meant == "" {
			return token{literal, written}, nil
		}
	}
	switch {
	case strings.HasPrefix(written, "{{"):
		return token{literal, "{" + word + "}"}, nil
	case meant != "":
		return token{}, fmt.Errorf("%s in the arguments is no %s: write {%s}, or {%[1]s} for the braces themselves", written, c.noun(), meant)
	case isColumn:
		return token{column, word}, c.useColumn(word)
	case word == Number:
		return token{kind: number}, nil
	case word == Seed:
		return token{kind: seed}, nil
	case c.input.Name(0) == "":
		return token{}, errors.New("{name} in the arguments is the name of an input file, and there is none: write {{name}} for the braces themselves")
	}
	c.named = true
	return token{kind: fileName}, nil
}

func (c *compiler) noun() string {
	if c.input.IsSweep() {
		return "parameter"
	}
	return "column"
}

func (c *compiler) useColumn(name string) error {
	if slices.Contains(c.columns, name) {
		return nil
	}
	c.columns = append(c.columns, name)
	for _, columns := range c.bySource {
		switch first := slices.Index(columns, name); {
		case first < 0:
			return fmt.Errorf("only some of the inputs have the column %.80q: give them the same header", name)
		case slices.Contains(columns[first+1:], name):
			return fmt.Errorf("two columns are called %.80q: rename one", name)
		}
	}
	return nil
}
