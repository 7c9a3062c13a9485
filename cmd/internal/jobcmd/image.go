// Package jobcmd holds the commands that wake boxes and run jobs on them.
package jobcmd

import (
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/images"
)

// noticeableSize is how much takes long enough to compress that the user is told.
const noticeableSize = 4 << 20

// imageFlags say what boxes are woken for, and which boxes will do.
type imageFlags struct {
	source  pack.Source
	options pack.Options
	require []string
}

func (f *imageFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.source.Programs, "image", nil,
		"the `PROGRAM`: a Linux executable, a #! script, a file from 'oddci pack', a .wasm file or a Go package directory; repeat it for more platforms (default: one that copies stdin to stdout)")
	f.registerPacking(flags)
	flags.StringVar(&f.source.Data, "data", "", "a `DIR` of common data, which is every task's read-only working directory")
	flags.BoolVar(&f.options.Native, "native", false, "build a Go package as a Linux executable and not for WASI")
	flags.StringArrayVar(&f.require, "require", nil, "what a box must offer, as an `EXPR` like 'mem>=512,cpu>=1000,arch=arm64'; repeat it for more")
}

func (f *imageFlags) registerPacking(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.source.With, "with", nil, "also pack this `PROGRAM`, file, folder, library or Python package; repeat it for more")
	flags.StringArrayVar(&f.source.Roots, "root", nil, "pack from another system: an unpacked root `DIR`, or an OCI or Docker archive; repeat it for more architectures")
	flags.BoolVar(&f.options.Hidden, "hidden", false, "keep hidden files, such as .env and .git, in common data and in folders of --with")
}

// packing returns the options, with a word to the user before a noticeable wait.
func (f *imageFlags) packing(cmd *cobra.Command) pack.Options {
	options := f.options
	options.Compressing = func(size int64) {
		if size >= noticeableSize {
			cliutil.NewProgress(cmd).Say("Compressing %s. Later commands reuse the result.", humanize.Bytes(uint64(size)))
		}
	}
	return options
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
	return append(usedPaths(programRole, slices.Concat(f.source.Programs, f.source.With, f.source.Roots)...), usedPaths(dataRole, f.source.Data)...)
}

// load builds or packs the image, and says what it packed.
func (f *imageFlags) load(cmd *cobra.Command) (images.Bundle, box.Requirements, error) {
	require, err := f.requirements()
	if err != nil {
		return images.Bundle{}, nil, err
	}
	bundle, report, err := pack.Load(cmd.Context(), f.source, f.packing(cmd))
	if err != nil {
		return bundle, nil, cliutil.Usagef("%w", err)
	}
	report.Print(cmd.ErrOrStderr())
	return bundle, require, nil
}

// count writes a number with its noun, such as "1,000 boxes".
func count[N int | int64](n N, singular string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(min(n, 2)), singular, "")
}

func comma[N int | int64](n N) string { return humanize.Comma(int64(n)) }
