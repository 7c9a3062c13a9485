package emulatecmd

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/emulator/dtn"
	"github.com/oddci/oddci/internal/units"
)

type options struct {
	base                                dtn.Scenario
	nodes, bandwidth, tasks, jobs, runs units.Count
	trace, initiator, job, plot         string
	start                               time.Duration
	seed                                uint64
	sweeps                              []string
	paper                               bool
}

func newOptions() *options {
	base := dtn.BaseCase()
	return &options{
		base: base, nodes: units.Count(base.Nodes), bandwidth: units.Count(base.Bandwidth),
		tasks: units.Count(base.Blocks[0].Tasks), jobs: units.Count(base.Jobs), runs: 30,
	}
}

var movementFlags = []string{"mobility", "nodes", "side", "speed", "radius"}

func (o *options) addFlags(cmd *cobra.Command) {
	s, flags := &o.base, cmd.Flags()
	flags.SortFlags = false
	flags.StringVar((*string)(&s.Allocator), "allocator", string(s.Allocator), "`NAME`: waterfilling, pcod, upcod or encounter")
	flags.StringVar((*string)(&s.Mobility), "mobility", string(s.Mobility), "`MODEL`: rwp, levy, tvcm or manhattan")
	flags.Var(&o.nodes, "nodes", "moving nodes")
	flags.Float64Var(&s.Side, "side", s.Side, "side of the square that they move in, in `M`")
	flags.Float64Var(&s.Speed, "speed", s.Speed, "their speed, in `M/S`")
	flags.Float64Var(&s.Radius, "radius", s.Radius, "radio range, in `M`")
	flags.Var(&o.bandwidth, "bandwidth", "bit/s of each node's radio")
	flags.StringVar(&o.trace, "trace", "", "take the contacts from `FILE`: the ONE's CONN lines, or a table of time, node_a, node_b")
	flags.StringVar(&o.initiator, "initiator", "", "the trace's `NODE` that submits the job (default: drawn for each run)")
	flags.DurationVar(&o.start, "start", 0, "when on the trace's clock it does so (default: drawn for each run)")
	flags.StringVar(&o.job, "job", "", "take the blocks from a job `FILE`")
	flags.Var(&o.tasks, "tasks", "tasks in a block, unless the job file says")
	flags.DurationVar(&s.TaskTime, "task-time", s.TaskTime, "time that a task runs")
	flags.Var((*units.Bytes)(&s.TaskBytes), "task-bytes", "input of a task")
	flags.Lookup("task-bytes").DefValue = "250kB"
	flags.Var((*units.Bytes)(&s.ResultBytes), "result-bytes", "result of a task")
	flags.BoolVar(&s.EqualPriorities, "no-priorities", false, "give all blocks the same priority")
	flags.Var(&o.jobs, "jobs", "copies of the job, submitted at random nodes and times")
	flags.Var((*units.Share)(&s.Load), "load", "share of all processors that those copies ask for")
	flags.Var(&o.runs, "runs", "runs to average, each with the next seed")
	flags.Uint64Var(&o.seed, "seed", 1, "seed of the first run")
	flags.StringSliceVar(&o.sweeps, "sweep", nil, "vary `WHAT`: "+sweepNames(*s)+", or all")
	flags.StringVar(&o.plot, "plot", "", "draw the sweeps, or else the first run's timeline, in an SVG `FILE`")
	flags.BoolVar(&o.paper, "paper", false, "run the paper's cases and print its figures beside ours")
	cmd.MarkFlagsMutuallyExclusive("mobility", "trace")
}

func small(count units.Count) int { return int(min(count, math.MaxInt32)) }

func (o *options) scenario(cmd *cobra.Command) (s dtn.Scenario, err error) {
	s = o.base
	s.Allocator, s.Mobility = dtn.Allocator(strings.ToLower(string(s.Allocator))), dtn.Mobility(strings.ToLower(string(s.Mobility)))
	s.Nodes, s.Bandwidth, s.Jobs = small(o.nodes), float64(o.bandwidth), small(o.jobs)
	if s.Blocks, err = o.blocks(); err != nil {
		return s, err
	}
	if o.trace == "" {
		if o.initiator != "" || cmd.Flags().Changed("start") {
			return s, errors.New("--initiator and --start name a place in a trace: add --trace")
		}
		return s, nil
	}
	log := cliutil.Logger(cmd)
	for _, flag := range movementFlags {
		if cmd.Flags().Changed(flag) {
			log.Warn().Msgf("--%s has no effect: the trace says who meets whom", flag)
		}
	}
	if s.Trace, err = o.readTrace(cmd); err != nil {
		return s, fmt.Errorf("--trace %s: %w", o.trace, err)
	}
	return s, nil
}

func (o *options) readTrace(cmd *cobra.Command) (*dtn.Trace, error) {
	content := cmd.InOrStdin()
	if o.trace != "-" {
		file, err := os.Open(o.trace)
		if err != nil {
			return nil, errors.Unwrap(err)
		}
		defer file.Close()
		content = file
	}
	trace, err := dtn.ReadTrace(content)
	if err == nil && o.initiator != "" {
		err = trace.SubmitFrom(o.initiator)
	}
	if err == nil && cmd.Flags().Changed("start") {
		err = trace.SubmitAt(o.start)
	}
	return trace, err
}

// blocks takes only the shape of a job file, so the files that it names need not exist.
func (o *options) blocks() ([]dtn.Block, error) {
	if o.job == "" {
		return []dtn.Block{{Tasks: small(o.tasks)}}, nil
	}
	file, err := jobfile.Read(o.job)
	if err != nil {
		return nil, err
	}
	var blocks []dtn.Block
	for i, spec := range file.Spec.Blocks {
		tasks := units.Count(spec.Tasks)
		if inputs := spec.OwnInputs(); tasks == 0 && file.HasTasks(i) {
			tasks = o.tasks
			if len(inputs) > 0 && !spec.AutoChunk { // the file's own spec has only ranges
				survey, _ := backend.SurveyInput(&spec, nil) // tasks of any size will do
				tasks = units.Count(survey.Tasks)
			}
		}
		blocks = append(blocks, dtn.Block{Tasks: small(tasks), After: file.Graph.Parents(i)})
	}
	return blocks, nil
}
