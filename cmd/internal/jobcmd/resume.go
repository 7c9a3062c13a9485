package jobcmd

import (
	"slices"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider/client"
)

type resumeFlags struct {
	job       jobFlags
	changes   *pflag.FlagSet // of job
	server    remote.Flags
	output    outputFlags
	fromBlock string
}

// Resume returns "resume", a member of "oddci job".
func Resume() *cobra.Command {
	f := resumeFlags{changes: pflag.NewFlagSet("job", pflag.ContinueOnError)}
	cmd := &cobra.Command{
		Use:   "resume ID [JOB.yaml] [-- ARG...]",
		Short: "Run what a job has left unfinished, or what a change reaches",
		Long: `Resume runs the tasks of a job that have no result yet.

A job file replaces the job, and flags change what they name and leave the rest.
Either way a result is kept wherever its program, data, arguments and input are
still the same. With -o, resume follows the job and saves its results, as run does.`,
		Example: `  oddci job resume $job -o primes.txt
  oddci job resume $job --image ./fixed --task-timeout 1h
  oddci job resume $job job.yaml
  oddci job resume $job --from-block reduce`,
		Args: cobra.MinimumNArgs(1),
	}
	f.output.register(cmd.Flags())
	cmd.Flags().StringVar(&f.fromBlock, "from-block", "", "run `BLOCK` and all after it afresh, and keep the rest")
	f.changes.SortFlags = false
	f.job.register(f.changes)
	cmd.Flags().AddFlagSet(f.changes)
	return f.server.Attach(cmd, f.resume)
}

func (f *resumeFlags) resume(cmd *cobra.Command, station *client.Client, args []string) error {
	job, err := remote.ParseID(args[0], "job")
	if err != nil {
		return err
	}
	var to destinations
	wantsOutput := f.output != outputFlags{}
	if wantsOutput {
		if to, err = f.output.destinations(cmd); err != nil {
			return err
		}
	}
	options := backend.ResumeOptions{From: f.fromBlock}
	if options.Spec, err = f.changed(cmd, station, job, args[1:], to); err != nil {
		return err
	}
	if err := station.Resume(cmd.Context(), job, options); err != nil {
		return err
	}
	if wantsOutput {
		return (&targetStation{API: station, server: &f.server}).followAndSave(cmd, job, to)
	}
	return printJobID(cmd, job, "Resumed ")
}

// changed uploads what the job needs now, and returns nil if it is to stay as it is.
func (f *resumeFlags) changed(cmd *cobra.Command, station *client.Client, job uuid.UUID, args []string, to destinations) (*backend.JobSpec, error) {
	stored, err := station.Spec(cmd.Context(), job)
	if err != nil {
		return nil, err
	}
	local := &localJob{spec: stored, sources: map[int][]source{}, reads: append(storedPaths(&stored), settingsPaths(cmd)...)}
	defer local.close()
	typed := len(args) > 0 || cmd.ArgsLenAtDash() >= 0
	f.changes.VisitAll(func(flag *pflag.Flag) { typed = typed || cliutil.Typed(cmd, flag.Name) })
	switch dash := cmd.ArgsLenAtDash(); {
	case !typed:
		return nil, checkOverlap(to.paths(), local.reads)
	case len(args) == 1 && dash < 0:
		err = f.job.buildFromFile(cmd, local, args[0])
		local.spec.Instance = stored.Instance
	case len(args) > 0 && dash != 1:
		err = cliutil.Usagef("unexpected argument %q: give the job's id, and then a job file or, after --, the program's arguments", args[len(args)-1])
	default:
		err = f.job.amend(cmd, local, args)
	}
	if err != nil {
		return nil, err
	}
	if cliutil.Typed(cmd, "size") {
		local.spec.Instance = uuid.Nil
	}
	if err := f.job.useInstance(cmd, local, station, false); err != nil {
		return nil, err
	}
	if err := local.check(to.paths()); err != nil {
		return nil, err
	}
	return &local.spec, local.store(cmd.Context(), station)
}

// amend applies the flags that were given to a stored job.
func (f *jobFlags) amend(cmd *cobra.Command, local *localJob, args []string) error {
	given := cmd.Flags().Changed
	if err := f.checkLimits(cmd); err != nil {
		return err
	}
	if withArgs := cmd.ArgsLenAtDash() >= 0; withArgs || slices.ContainsFunc(blockFlags, given) {
		if len(local.spec.Blocks) > 1 {
			return cliutil.Usagef("the job has %d blocks, so change their programs and inputs in its job file, and name that", len(local.spec.Blocks))
		}
		if withArgs {
			local.spec.Blocks[0].Args, local.spec.Blocks[0].LiteralArgs = args, false
		}
		if err := f.amendInput(cmd, local); err != nil {
			return err
		}
		if err := f.amendImage(cmd, local); err != nil {
			return err
		}
	}
	for i := range local.spec.Blocks {
		if given("require") { // or the flag could only add to them
			local.spec.Blocks[i].Require = nil
		}
		if given("env") {
			local.spec.Blocks[i].Env = nil
		}
	}
	return f.override(cmd, &local.spec)
}

func (f *jobFlags) amendInput(cmd *cobra.Command, local *localJob) error {
	block, given := &local.spec.Blocks[0], cmd.Flags().Changed
	if given("chunk") {
		block.Chunk, block.Tasks, block.AutoChunk = 0, 0, f.chunk.auto
		if f.chunk.Count > 1 {
			block.Chunk = int64(f.chunk.Count)
		}
	}
	switch { // either replaces the other
	case given("format"):
		block.Format, block.RecordStart = f.inputFormat(), f.recordStart
	case given("record-start") && block.Format == backend.Raw:
		block.RecordStart = f.recordStart
	case given("record-start"):
		block.Format, block.RecordStart = "", f.recordStart
	}
	if !given("input") && !given("range") && !given("param") {
		return nil
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	return f.setInputs(cmd, local)
}

func (f *jobFlags) amendImage(cmd *cobra.Command, local *localJob) error {
	image, given := &local.spec.Blocks[0].Image, cmd.Flags().Changed
	if !slices.ContainsFunc([]string{"image", "data", "with", "root"}, given) {
		return nil
	}
	bundle, _, err := f.image.load(cmd)
	local.reads = append(local.reads, f.image.paths()...)
	local.images, image.Pieces = imagesOf(bundle), append(image.Pieces, bundle.Image.Pieces...)
	if given("image") {
		image.Programs = bundle.Image.Programs
	}
	if given("data") {
		image.Data = bundle.Image.Data
	}
	f.image.name(&local.spec.Names, bundle.Image)
	local.spec.Names = local.spec.Names.Only(local.spec.Digests())
	return err
}
