package jobcmd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
)

const partialSuffix = ".partial"

// outputFlags say where a job's results and its log go.
type outputFlags struct{ results, joblog, outDir string }

func (f *outputFlags) register(flags *pflag.FlagSet) {
	flags.StringVarP(&f.results, "output", "o", "", "write the results to `FILE`, or - for stdout as they finish")
	flags.StringVar(&f.outDir, "out-dir", "", "put the files that tasks write under $ODDCI_OUT in `DIR`, in a folder for each task")
	flags.StringVar(&f.joblog, "joblog", "", "write a tab-separated line per task to `FILE`")
}

// destinations are those places, once checked.
type destinations struct {
	flags    outputFlags
	results  output
	joblog   *output
	block    string // whose output to save; by default the job's
	streamed bool   // the results are written while the job runs
}

func (f *outputFlags) destinations(cmd *cobra.Command) (to destinations, err error) {
	to.flags = *f
	switch {
	case f.results != "":
		to.results, err = checkOutput(cmd, "-o", f.results)
	case f.outDir == "":
		err = cliutil.Usagef("say where the results go: -o FILE, -o - for stdout, or --out-dir DIR for the tasks' files")
	case cliutil.JSON(cmd):
		to.results = output{path: f.outDir, stdout: io.Discard}
	default:
		to.results, err = checkOutput(cmd, "-o", "-")
	}
	if err == nil && f.outDir != "" {
		err = checkOutDir(f.outDir)
	}
	if err != nil || f.joblog == "" {
		return to, err
	}
	joblog, err := checkOutput(cmd, "--joblog", f.joblog)
	to.joblog = &joblog
	if results, log := locate(to.results.path), locate(joblog.path); err == nil && os.SameFile(results.parent, log.parent) && results.below == log.below && f.results != "-" {
		err = cliutil.Usagef("-o and --joblog name the same file: give each its own")
	}
	return to, err
}

// paths lists the files that saving may write.
func (to destinations) paths() (written []writtenPath) {
	add := func(o *output, flag string) {
		switch {
		case o == nil || o.path == "":
		case o.stdout != nil:
			written = append(written, writtenPath{"-", flag})
		case !o.direct:
			written = append(written, writtenPath{o.path, flag}, writtenPath{o.path + partialSuffix, flag})
		}
	}
	add(&to.results, "-o")
	add(to.joblog, "--joblog")
	if to.flags.outDir != "" {
		written = append(written, writtenPath{filepath.Join(to.flags.outDir, "1"), "--out-dir"})
	}
	return written
}

// whole reports whether the output to save is complete. A block of a running job
// may be done before its output is stored.
func (to destinations) whole(status backend.JobStatus) bool {
	return status.State == backend.Done || status.State != backend.Running &&
		slices.ContainsFunc(status.Blocks, func(b backend.BlockStatus) bool { return b.Name == to.block && b.State == backend.Done })
}

// otherBlocks names the blocks with output that the job's own output leaves out.
func otherBlocks(status backend.JobStatus) (names []string) {
	parents := map[string]bool{}
	for _, block := range status.Blocks {
		for _, parent := range block.After {
			parents[parent] = true
		}
	}
	for _, block := range status.Blocks {
		if parents[block.Name] && block.HasOutput() {
			names = append(names, cliutil.Visible(block.Name))
		}
	}
	return names
}

// save fetches what a job has done, and returns where the results are.
func (to destinations) save(ctx context.Context, jobs backend.Jobs, status backend.JobStatus) (path string, err error) {
	options := backend.ResultOptions{Block: to.block, Partial: status.State != backend.Done}
	if to.streamed {
		path, err = to.results.finish(to.whole(status))
	} else {
		path, err = to.results.save(to.whole(status), func(w io.Writer) error { return jobs.Results(ctx, status.ID, options, w) })
	}
	if err == nil && to.flags.outDir != "" {
		err = saveFiles(ctx, jobs, status, to.block, to.flags.outDir)
	}
	if err == nil && to.joblog != nil {
		_, err = to.joblog.save(true, func(w io.Writer) error {
			buffer := bufio.NewWriterSize(w, 256<<10)
			return errors.Join(writeJobLog(ctx, buffer, jobs, status.ID), buffer.Flush())
		})
	}
	if err != nil {
		return "", fmt.Errorf("saving the results: %w", remote.Explain(err))
	}
	return path, nil
}

// output is where results go. A file appears whole or not at all, and finished
// results of a job that is not done go beside it.
type output struct {
	path   string
	stdout io.Writer // set for -
	direct bool      // a device or a pipe, which cannot be replaced
}

// checkOutput makes sure, before any work is done, that results can be written.
func checkOutput(cmd *cobra.Command, flag, path string) (output, error) {
	if path == "-" {
		if cliutil.JSON(cmd) {
			return output{}, cliutil.Usagef("%s - and --json both want stdout: name a file", flag)
		}
		return output{path: "stdout", stdout: cmd.OutOrStdout()}, nil
	}
	o := output{path: path}
	if err := o.probe(); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return o, cliutil.Usagef("%s: cannot write %s: %w: choose a file in a directory that you can write to", flag, path, err)
	}
	return o, nil
}

func (o *output) probe() error {
	if info, err := os.Stat(o.path); err == nil {
		o.direct = !info.Mode().IsRegular() && !info.IsDir()
		if o.direct {
			return nil
		}
		existing, err := os.OpenFile(o.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		existing.Close()
		if o.path, err = filepath.EvalSymlinks(o.path); err != nil {
			return err
		}
	}
	dir, name := filepath.Split(o.path)
	probe, err := os.CreateTemp(filepath.Clean(dir), name+partialSuffix)
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// save writes through write, and returns where the bytes are.
func (o output) save(whole bool, write func(io.Writer) error) (path string, err error) {
	if o.stdout != nil {
		return o.path, write(o.stdout)
	}
	path = o.path
	if !o.direct {
		path += partialSuffix
	}
	file, err := os.Create(path)
	if err != nil {
		return path, err
	}
	err = write(file)
	if err == nil && !o.direct {
		err = file.Sync() // the job's state may be deleted next
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return path, err
	}
	return o.finish(whole)
}

// finish gives results that are whole their name, and returns where they are.
func (o output) finish(whole bool) (path string, err error) {
	switch {
	case o.streams():
		return o.path, nil
	case !whole:
		return o.path + partialSuffix, nil
	}
	return o.path, os.Rename(o.path+partialSuffix, o.path)
}
