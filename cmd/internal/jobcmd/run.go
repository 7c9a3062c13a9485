package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/unison"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/controller"
)

type runFlags struct {
	job       jobFlags
	emulation emulationFlags
	server    remote.Flags
	output    outputFlags
	fromBlock string
	try       bool
}

// Run returns the run command.
func Run() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run (JOB.yaml | [--image P] (--input FILE|DIR... | --range A..B... | --param NAME=VALUES...)) -o FILE [-- ARG...]",
		Short: "Run a program over an input, in parallel, on boxes",
		Long: `Run broadcasts a program, wakes boxes for it, gives them the input as tasks, and
joins the results in input order. Without --server the boxes are emulated, but
every task really runs, in a sandbox.

The program is a Unix filter: input on stdin, result on stdout, and a non-zero
exit on failure. It may write files under $ODDCI_OUT, and what it writes to the
file $ODDCI_CHECKPOINT is there again if it has to run anew.

In an ARG, {NAME} is a parameter or a column, {#} the task's number, {seed} its
seed, {name} its input file's name, and {} a file that holds its input. Double
the braces, as in {{name}}, for the braces themselves.

A record is a line, a FASTA sequence, a FASTQ read or a row of a CSV or TSV
table, and each task gets the table's header. gzip and zstd are unpacked.

A job file describes several blocks that feed each other; see "oddci job check".

After a failure or Ctrl-C the finished results are in FILE.partial, and the
command that resumes the job is printed.`,
		Example: `  oddci run --image ./examples/mersenne --range 2..1300 --chunk 20 -o primes.txt
  oddci run --image ./examples/align --data queries --input library.fa --chunk 10 -o scores.tsv
  oddci run --image ./simulate.py --param rate=0.1..1:0.1 --param n=10,100 --out-dir results -o table.tsv -- {rate} {n} {seed}
  oddci run examples/wordcount/job.yaml -o counts.txt
  oddci run examples/wordcount/job.yaml -o counts.txt --server https://station.example.org:8443
  oddci run --image convert.wasm --input photos --try -- --quality 80 {}`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.job.register(flags)
	f.output.register(flags)
	flags.StringVar(&f.fromBlock, "from-block", "", "with --dir, run `BLOCK` and all after it afresh, and keep the rest")
	flags.BoolVar(&f.try, "try", false, "only run the first task, here, and show its output, stderr, time and memory")
	f.server.Register(flags)
	f.emulation.register(flags, controller.DefaultHeartbeatRate)
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) (err error) {
	var to destinations
	if !f.try {
		if to, err = f.output.destinations(cmd); err != nil {
			return err
		}
		if f.server.Given() {
			return f.runAtStation(cmd, args, to)
		}
	}
	if f.job.instance != "" {
		return cliutil.Usagef("--instance names an instance of a running station: add --server URL, and leave out --try")
	}
	local, err := f.job.build(cmd, args)
	if err != nil {
		return explain(cmd, err)
	}
	defer local.close()
	local.reads = append(local.reads, usedPaths(programRole, f.emulation.agents...)...)
	if err := local.check(append(to.paths(), f.emulation.paths()...)); err != nil {
		return explain(cmd, err)
	}
	if f.try {
		return explain(cmd, try(cmd, local))
	}

	ctx, target, err := f.emulation.open(cmd, local.size(), local.needs())
	if err != nil {
		return explain(cmd, err)
	}
	defer func() { err = errors.Join(err, target.close()) }()
	progress := cliutil.NewProgress(cmd)
	f.announce(progress, local)
	job, err := target.start(ctx, local, f.fromBlock)
	if err != nil {
		return explain(cmd, err)
	}

	if err := finish(ctx, cmd, target, job, progress, to); err != nil {
		status, _ := target.Status(context.WithoutCancel(ctx), job) // it only shapes the advice
		return fmt.Errorf("%w\nTo resume: %s", errors.Join(err, target.keep()), resumeCommand(cmd, target.dir, status.State == backend.Done))
	}
	return nil
}

func (f *runFlags) runAtStation(cmd *cobra.Command, args []string, to destinations) error {
	target, err := f.emulation.connect(cmd, &f.server)
	if err != nil {
		return err
	}
	if f.fromBlock != "" {
		return cliutil.Usagef("at a station, --from-block goes with 'oddci job resume ID'")
	}
	job, err := f.job.submit(cmd, args, target, to.paths(), target.Submit)
	if err != nil {
		return explain(cmd, err)
	}
	return target.followAndSave(cmd, job, to)
}

// announce says what is about to happen, before the user starts to wait.
func (f *runFlags) announce(progress *cliutil.Progress, local *localJob) {
	records, tasks, all := local.totals()
	unit := "record"
	if len(local.spec.Blocks) == 1 && all && !slices.Contains([]string{"line", "number", "file"}, local.surveys[0].Unit) {
		unit = local.surveys[0].Unit // it shows that the format was recognised
	}
	work := count(records, unit) + " in " + count(tasks, "task")
	if !all {
		work = count(len(local.spec.Blocks), "block") + " from " + count(records, "record")
	} else if _, even := local.spec.Plugins[unison.Name]; even || local.spec.Blocks[0].AutoChunk {
		work = count(records, unit) + " in tasks sized to the boxes"
	}
	progress.Say("%s, on up to %s that share %s.", work, count(local.size(), "emulated box"), count(min(int(f.emulation.workers), runtime.NumCPU()), "real core"))
	f.emulation.announceAirtime(progress, local.images)
}

// earlierRun returns the job that a spec continues, or one without an id: the newest of its name.
// A job from flags is named after its input, so with another input it continues the newest job, if that is unfinished.
func (target *targetStation) earlierRun(ctx context.Context, spec backend.JobSpec) (backend.JobStatus, error) {
	jobs, err := target.List(ctx)
	for _, job := range slices.Backward(jobs) {
		if job.Name == spec.Name {
			return job, nil
		}
	}
	if len(jobs) == 0 || len(spec.Blocks) > 1 || spec.Blocks[0].Name != mainBlock {
		return backend.JobStatus{}, err
	}
	newest, err := target.Status(ctx, jobs[len(jobs)-1].ID)
	if newest.State == backend.Done || len(newest.Blocks) != 1 || newest.Blocks[0].Name != mainBlock {
		return backend.JobStatus{}, err
	}
	return newest, err
}

// start resumes the job's earlier run with the new spec, if that is unfinished or is
// to run again from a block. Otherwise it submits a new job.
func (target *targetStation) start(ctx context.Context, local *localJob, fromBlock string) (uuid.UUID, error) {
	if err := local.store(ctx, target); err != nil {
		return uuid.Nil, err
	}
	earlier, err := target.earlierRun(ctx, local.spec)
	if err != nil {
		return uuid.Nil, err
	}
	job := earlier.ID
	switch {
	case job != uuid.Nil && (earlier.State != backend.Done || fromBlock != ""):
		err = target.Resume(ctx, job, backend.ResumeOptions{Spec: &local.spec, From: fromBlock})
	case fromBlock != "":
		err = cliutil.Usagef("--from-block resumes a job, and none is called %q here: give the --dir of its earlier run", local.spec.Name)
	default:
		job, err = target.Submit(ctx, local.spec)
	}
	if errors.Is(err, backend.ErrInvalid) {
		err = cliutil.Usagef("%w", err)
	}
	return job, err
}

func resumeCommand(cmd *cobra.Command, dir string, done bool) string {
	args := slices.Clone(os.Args)
	// To start afresh once more would throw away what this run has done.
	if i := slices.Index(args, "--from-block"); i >= 0 && cmd.Flags().Changed("from-block") {
		args = slices.Delete(args, i, i+2)
	}
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--from-block=") })
	end := slices.Index(args, "--")
	if end < 0 {
		end = len(args)
	}
	if done { // only saving its results has failed
		args = slices.Insert(args, end, "--reuse")
	}
	if !cmd.Flags().Changed("dir") {
		args = slices.Insert(args, end, "--dir", dir)
	}
	return shellescape.QuoteCommand(args)
}
