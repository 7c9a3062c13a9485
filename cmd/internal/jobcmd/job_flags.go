package jobcmd

import (
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/pna/dve"
)

// The one block of a job that flags describe.
const mainBlock = "main"

// jobFlags describe a job.
type jobFlags struct {
	image                    imageFlags
	input, span, recordStart string
	instance                 string
	plugins                  pluginFlags
	chunk                    chunk
	size                     units.Count
	retries, quorum          int
	timeout                  time.Duration
	memory                   units.Bytes
}

func (f *jobFlags) register(flags *pflag.FlagSet) {
	f.chunk.Count, f.memory = 1, dve.DefaultMemory
	f.image.register(flags)
	flags.StringVar(&f.input, "input", "", "a `FILE` of records, - for stdin, or a directory with one file per task")
	flags.StringVar(&f.span, "range", "", "make one line of input per number in `A..B`, both ends included")
	flags.StringVar(&f.recordStart, "record-start", "", "a record runs from one line that starts with `TEXT` to the next (default: a record is a line)")
	flags.Var(&f.chunk, "chunk", "records per task, or auto to size each task to its box")
	flags.Var(&f.size, "size", "boxes to wake (default: one per task, at most 1,000)")
	flags.StringVar(&f.instance, "instance", "", "with --server, run on the provisioned instance `ID`, whose image is then the default")
	flags.IntVar(&f.retries, "retries", backend.DefaultRetries, "further runs of a task that fails; a lost box costs none")
	flags.DurationVar(&f.timeout, "task-timeout", dve.DefaultTime, "how long one task may run")
	flags.Var(&f.memory, "task-memory", "how much memory one task may use")
	flags.IntVar(&f.quorum, "quorum", 1, "accept a result when `N` different boxes agree on it")
	f.plugins.register(flags)
}

// draft builds the job's programs and reads its input through once.
func (f *jobFlags) draft(cmd *cobra.Command, args []string) (*draft, error) {
	if namesJobFile(cmd, args) {
		return f.draftFile(cmd, args[0])
	}
	if dash := cmd.ArgsLenAtDash(); dash != 0 && len(args) > 0 {
		return nil, cliutil.Usagef("unexpected argument %q: name the input with --input, and put the program's own arguments after --", args[0])
	}
	if err := f.check(cmd); err != nil {
		return nil, err
	}
	block := backend.BlockSpec{
		Name: mainBlock, Args: args, RecordStart: f.recordStart, Retries: f.retries,
		Limits: box.Limits{Time: f.timeout, Memory: int64(f.memory)},
	}
	if block.AutoChunk = f.chunk.auto; f.chunk.Count > 1 {
		block.Chunk = int64(f.chunk.Count)
	}
	if f.quorum > 1 {
		block.Quorum = f.quorum
	}
	input, err := f.source(cmd, &block)
	if err != nil {
		return nil, err
	}
	d := &draft{sources: map[int]source{0: input}}
	if err := f.complete(cmd, d, block); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (f *jobFlags) complete(cmd *cobra.Command, d *draft, block backend.BlockSpec) error {
	bundle, require, err := f.image.load(cmd.Context())
	if err != nil {
		return err
	}
	block.Image, block.Require, d.blobs = bundle.Image, require, bundle.Blobs
	d.spec = backend.JobSpec{Name: filepath.Base(block.Input.Name), Size: int(f.size), Blocks: []backend.BlockSpec{block}}
	if err := f.plugins.apply(&d.spec); err != nil {
		return err
	}
	return d.check()
}

func (f *jobFlags) check(cmd *cobra.Command) error {
	switch {
	case (f.input == "") == (f.span == ""):
		return cliutil.Usagef("give either --input FILE or --range A..B")
	case f.chunk.Count == 0:
		return cliutil.Usagef("--chunk is 0: a task needs at least 1 record")
	}
	return f.checkLimits(cmd)
}

func (f *jobFlags) checkLimits(cmd *cobra.Command) error {
	switch {
	case f.quorum < 1:
		return cliutil.Usagef("--quorum is %d: give 1, or the number of boxes that must agree", f.quorum)
	case f.retries < 0:
		return cliutil.Usagef("--retries is negative: give 0 or more")
	case f.timeout <= 0 || f.memory == 0:
		return cliutil.Usagef("--task-timeout and --task-memory must be above 0, such as 10m and 256MiB")
	case cmd.Flags().Changed("size"):
		return checkSize(f.size)
	}
	return nil
}

func (f *jobFlags) source(cmd *cobra.Command, block *backend.BlockSpec) (source, error) {
	if f.span == "" {
		s, err := openSource(f.input, cmd.InOrStdin())
		if err != nil {
			return s, cliutil.Usagef("--input: %w", err)
		}
		block.Input = s.input(unstored)
		return s, nil
	}
	span, err := backend.ParseRange(f.span)
	if err != nil {
		return source{}, cliutil.Usagef("--range: %w", err)
	}
	block.Input = backend.Input{Name: f.span, Range: &span}
	return source{}, nil
}
