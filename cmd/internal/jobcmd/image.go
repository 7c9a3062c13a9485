// Package jobcmd holds the commands that wake boxes and run jobs on them.
package jobcmd

import (
	"context"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/images"
)

// imageFlags say what boxes are woken for, and which boxes will do.
type imageFlags struct {
	source  images.Source
	require []string
}

func (f *imageFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.source.Programs, "image", nil,
		"the `PROGRAM`: a .wasm file, a static Linux executable or a Go package directory; repeat it for more platforms (default: one that copies stdin to stdout)")
	flags.StringVar(&f.source.Data, "data", "", "a `DIR` of common data, which is every task's read-only working directory")
	flags.BoolVar(&f.source.Native, "native", false, "build a Go package as a Linux executable and not for WASI")
	flags.StringArrayVar(&f.require, "require", nil, "what a box must offer, as an `EXPR` like 'mem>=512,cpu>=1000,arch=arm64'; repeat it for more")
}

func (f *imageFlags) requirements() (all box.Requirements, err error) {
	for _, text := range f.require {
		conditions, err := box.ParseRequirements(text)
		if err != nil {
			return nil, cliutil.Usagef("--require: %w", err)
		}
		all = append(all, conditions...)
	}
	return all, nil
}

func (f *imageFlags) paths() []usedPath {
	return append(usedPaths(programRole, f.source.Programs...), usedPaths(dataRole, f.source.Data)...)
}

func (f *imageFlags) load(ctx context.Context) (images.Bundle, box.Requirements, error) {
	require, err := f.requirements()
	if err != nil {
		return images.Bundle{}, nil, err
	}
	bundle, err := images.Load(ctx, f.source)
	if err != nil {
		return bundle, nil, cliutil.Usagef("%w", err)
	}
	return bundle, require, nil
}

// count writes a number with its noun, such as "1,000 boxes".
func count[N int | int64](n N, singular string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), singular, "")
}

func comma[N int | int64](n N) string { return humanize.Comma(int64(n)) }
