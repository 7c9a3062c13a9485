package jobcmd

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/pna/dve"
)

// The one block of a job that flags describe.
const mainBlock = "main"

// jobFlags describe a job.
type jobFlags struct {
	image               imageFlags
	inputs, ranges      []string
	params, env         []string
	format, recordStart string
	instance            string
	plugins             pluginFlags
	chunk               chunk
	size                units.Count
	retries, quorum     int
	timeout             time.Duration
	memory              units.Capacity
	seed                uint64
	reuse, tag          bool
}

func (f *jobFlags) register(flags *pflag.FlagSet) {
	f.chunk.Count, f.memory = 1, dve.DefaultMemory
	f.image.register(flags)
	flags.StringArrayVar(&f.inputs, "input", nil, "a `FILE` of records, - for stdin, or a directory with one file per task; repeat it for more")
	flags.StringArrayVar(&f.ranges, "range", nil, "make one line of input per number in `A..B`, both ends included; repeat it for more")
	flags.StringArrayVar(&f.params, "param", nil, "run a task for each value of `NAME=A,B,…` or NAME=A..B[:STEP]; repeat it for every combination")
	flags.StringArrayVar(&f.env, "env", nil, "set `NAME=VALUE` in the tasks' environment; repeat it for more")
	flags.BoolVar(&f.tag, "tag", false, "start each line of the results with its task's parameters, input line, file name or number, and a tab")
	flags.StringVar(&f.format, "format", "", "the input's `FORMAT`: lines, fasta, fastq, csv, tsv, or raw for lines with no byte changed (default: by its extension, then its content)")
	flags.StringVar(&f.recordStart, "record-start", "", "a record runs from one line that starts with `TEXT` to the next")
	flags.Var(&f.chunk, "chunk", "records per task, or auto to size each task to its box")
	flags.Var(&f.size, "size", "boxes to wake (default: one per task, at most 1,000)")
	flags.StringVar(&f.instance, "instance", "", "with --server, run on the provisioned instance `ID`, whose image is then the default")
	flags.IntVar(&f.retries, "retries", backend.DefaultRetries, "further runs of a task that fails; a lost box costs none")
	flags.DurationVar(&f.timeout, "task-timeout", dve.DefaultTime, "how long one task may run")
	flags.Var(&f.memory, "task-memory", "how much memory one task may use; if you give it, tasks go only to boxes that offer so much")
	flags.Uint64Var(&f.seed, "task-seed", 0, "repeat the random numbers of the job whose seed was `N` (default: a new seed)")
	flags.BoolVar(&f.reuse, "reuse", false, "take over the results of your earlier jobs where program, data, arguments and input are the same")
	flags.IntVar(&f.quorum, "quorum", 1, "accept a result when `N` different boxes agree on it")
	f.plugins.register(flags)
}

// build compiles the job's programs and opens its inputs. The caller checks and closes the job.
func (f *jobFlags) build(cmd *cobra.Command, args []string) (*localJob, error) {
	local := &localJob{sources: map[int][]source{}, reads: settingsPaths(cmd)}
	var err error
	switch dash := cmd.ArgsLenAtDash(); {
	case namesJobFile(cmd, args):
		err = f.buildFromFile(cmd, local, args[0])
	case dash != 0 && len(args) > 0:
		err = cliutil.Usagef("unexpected argument %q: name each input with --input, and put the program's own arguments after --", args[0])
	default:
		err = f.buildFromFlags(cmd, local, args)
	}
	if err != nil {
		local.close()
		return nil, err
	}
	return local, nil
}

func (f *jobFlags) buildFromFlags(cmd *cobra.Command, local *localJob, args []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	local.spec = backend.JobSpec{Size: int(f.size), Blocks: []backend.BlockSpec{{
		Name: mainBlock, Args: args, Format: f.inputFormat(), RecordStart: f.recordStart, Retries: f.retries, AutoChunk: f.chunk.auto,
		Limits: box.Limits{Time: f.timeout}, Env: f.env, Tag: f.tag,
	}}}
	block := &local.spec.Blocks[0]
	if f.chunk.Count > 1 {
		block.Chunk = int64(f.chunk.Count)
	}
	if f.quorum > 1 {
		block.Quorum = f.quorum
	}
	if cmd.Flags().Changed("task-memory") { // the default asks nothing of a box
		block.Limits.Memory = int64(f.memory)
	}
	f.applySampling(cmd, &local.spec)
	if err := f.setInputs(cmd, local); err != nil {
		return err
	}
	bundle, require, err := f.image.load(cmd)
	if err != nil {
		return err
	}
	block.Image, block.Require, local.images = bundle.Image, require, imagesOf(bundle)
	f.image.name(&local.spec.Names, bundle.Image)
	local.spec.Name, local.reads = jobName(block), append(local.reads, f.image.paths()...)
	return f.plugins.apply(&local.spec)
}

// jobName calls a job by its first input, or by its parameters.
func jobName(block *backend.BlockSpec) string {
	if len(block.Params) == 0 {
		return filepath.Base(block.OwnInputs()[0].Name)
	}
	var names []string
	for _, param := range block.Params {
		names = append(names, param.Name)
	}
	return fmt.Sprintf("sweep of %.40s", strings.Join(names, ", "))
}

// applySampling sets the job's seed and its reuse, where those flags were given.
func (f *jobFlags) applySampling(cmd *cobra.Command, spec *backend.JobSpec) {
	if cmd.Flags().Changed("task-seed") {
		spec.Seed = new(f.seed)
	}
	if cmd.Flags().Changed("reuse") {
		spec.Reuse = f.reuse
	}
}

// name calls the image's programs and data by their files.
func (f *imageFlags) name(names *backend.Names, image box.Image) {
	var programs []string
	for _, path := range f.source.Programs {
		programs = append(programs, jobfile.BaseName(path))
	}
	names.AddImage(image, strings.Join(programs, ", "), jobfile.BaseName(f.source.Data))
}

func (f *jobFlags) inputFormat() backend.Format { return backend.Format(strings.ToLower(f.format)) }

func (f *jobFlags) check(cmd *cobra.Command) error {
	empty := func(value string) bool { return value == "" }
	if len(f.inputs) == 1 { // an empty value clears a setting
		f.inputs = slices.DeleteFunc(f.inputs, empty)
	}
	if len(f.ranges) == 1 {
		f.ranges = slices.DeleteFunc(f.ranges, empty)
	}
	switch {
	case len(f.params) > 0 && len(f.inputs)+len(f.ranges) > 0:
		return cliutil.Usagef("--param makes the tasks, so it does not go with --input or --range: give files that every task reads with --data, and numbers as another --param")
	case len(f.params) == 0 && (len(f.inputs) == 0) == (len(f.ranges) == 0):
		return cliutil.Usagef("give either --input FILE or --range A..B, or --param NAME=VALUES for a sweep")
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

// setInputs gives the job's one block the files, ranges or parameters of the flags.
func (f *jobFlags) setInputs(cmd *cobra.Command, local *localJob) error {
	block := &local.spec.Blocks[0]
	block.Params = nil
	for _, text := range f.params {
		param, err := backend.ParseParam(text)
		if err != nil {
			return cliutil.Usagef("--param: %w", err)
		}
		block.Params = append(block.Params, param)
	}
	if len(f.inputs) > 0 {
		if err := local.openInputs(0, f.inputs, f.inputs, cmd.InOrStdin()); err != nil {
			return cliutil.Usagef("--input: %w", err)
		}
		return nil
	}
	var inputs []backend.Input
	for _, text := range f.ranges {
		numbers, err := backend.ParseRange(text)
		if err != nil {
			return cliutil.Usagef("--range: %w", err)
		}
		inputs = append(inputs, backend.Input{Name: text, Range: &numbers})
	}
	block.SetInputs(inputs...)
	local.sources[0] = nil
	return nil
}
