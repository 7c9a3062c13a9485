package jobcmd

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// The flags that describe one block, which a job file does for each of its own.
var blockFlags = []string{"image", "data", "input", "range", "record-start", "chunk"}

// namesJobFile tells a job file from an input that lacks its --input.
func namesJobFile(cmd *cobra.Command, args []string) bool {
	if len(args) != 1 || cmd.ArgsLenAtDash() == 0 {
		return false
	}
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(args[0]))) || !slices.ContainsFunc(blockFlags, cmd.Flags().Changed)
}

// draftFile builds the job of a job file.
func (f *jobFlags) draftFile(cmd *cobra.Command, path string) (*draft, error) {
	for _, flag := range blockFlags {
		if cmd.Flags().Changed(flag) {
			return nil, cliutil.Usagef("--%s does not go with a job file: set %[1]s in a block of %s", flag, path)
		}
	}
	if err := f.checkLimits(cmd); err != nil {
		return nil, err
	}
	file, err := jobfile.Read(path)
	if err == nil {
		err = f.override(cmd, &file.Spec)
	}
	if err != nil {
		return nil, cliutil.Usagef("%w", err)
	}
	job, err := file.Build(cmd.Context(), f.image.source.Native)
	if err != nil {
		return nil, cliutil.Usagef("%w", err)
	}
	d := &draft{spec: job.Spec, blobs: job.Blobs, sources: map[int]source{}}
	if err := d.openInputs(cmd, job.Inputs); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (d *draft) openInputs(cmd *cobra.Command, paths map[int]string) error {
	for i, block := range d.spec.Blocks {
		if path, named := paths[i]; named {
			input, err := openSource(path, cmd.InOrStdin())
			if err != nil {
				return cliutil.Usagef("block %q: %w", block.Name, err)
			}
			input.name, d.sources[i] = block.Input.Name, input
		} else if block.Input.Range != nil {
			d.sources[i] = source{}
		}
	}
	return d.check()
}

// override lets the flags that were given rule over the file, in every block.
func (f *jobFlags) override(cmd *cobra.Command, spec *backend.JobSpec) error {
	require, err := box.ParseRequirements(f.image.require)
	if err != nil {
		return cliutil.Usagef("--require: %w", err)
	}
	given := cmd.Flags().Changed
	if given("size") {
		spec.Size = int(f.size)
	}
	for i := range spec.Blocks {
		block := &spec.Blocks[i]
		block.Require = slices.Concat(block.Require, require)
		if given("quorum") {
			block.Quorum = f.quorum
		}
		if given("retries") {
			block.Retries = f.retries
		}
		if given("task-timeout") {
			block.Limits.Time = f.timeout
		}
		if given("task-memory") {
			block.Limits.Memory = int64(f.memory)
		}
	}
	return f.plugins.apply(spec)
}
