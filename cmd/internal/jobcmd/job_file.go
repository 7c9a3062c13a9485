package jobcmd

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/jobfile"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// The flags that describe one block, which a job file does for each of its own.
var blockFlags = []string{"image", "with", "root", "data", "input", "range", "param", "format", "record-start", "chunk"}

// namesJobFile tells a job file from an input that lacks its --input.
func namesJobFile(cmd *cobra.Command, args []string) bool {
	if len(args) != 1 || cmd.ArgsLenAtDash() == 0 {
		return false
	}
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(args[0]))) || !slices.ContainsFunc(blockFlags, cmd.Flags().Changed)
}

// buildFromFile builds the job of a job file.
func (f *jobFlags) buildFromFile(cmd *cobra.Command, local *localJob, path string) error {
	for _, flag := range blockFlags {
		if cmd.Flags().Changed(flag) {
			return cliutil.Usagef("--%s does not go with a job file: set %[1]s in a block of %s", flag, path)
		}
	}
	if err := f.checkLimits(cmd); err != nil {
		return err
	}
	file, err := jobfile.Read(path)
	if err == nil {
		err = f.override(cmd, &file.Spec)
	}
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	job, err := file.Build(cmd.Context(), f.image.packing(cmd))
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	job.Report.Print(cmd.ErrOrStderr())
	local.spec, local.images = job.Spec, localImages{job.Blobs, job.Pieces}
	local.spec.Names = file.Names(&job.Spec)
	local.reads = slices.Concat(local.reads, usedPaths(jobFileRole, path), usedPaths(programRole, job.Programs...), usedPaths(dataRole, job.Data...))
	for i := range local.spec.Blocks {
		block := &local.spec.Blocks[i]
		if len(block.Params) > 0 {
			local.sources[i] = nil
		}
		var names []string
		for _, input := range block.OwnInputs() {
			names = append(names, input.Name)
			if input.Range != nil {
				local.sources[i] = nil
			}
		}
		if paths := job.Inputs[i]; len(paths) > 0 {
			if err := local.openInputs(i, paths, names, cmd.InOrStdin()); err != nil {
				return cliutil.Usagef("block %q: %w", block.Name, err)
			}
		}
	}
	return nil
}

// override lets the flags that were given rule over the file, in every block.
func (f *jobFlags) override(cmd *cobra.Command, spec *backend.JobSpec) error {
	require, err := f.image.requirements()
	if err != nil {
		return err
	}
	given := cmd.Flags().Changed
	f.applySampling(cmd, spec)
	if given("size") {
		spec.Size = int(f.size)
	}
	for i := range spec.Blocks {
		block := &spec.Blocks[i]
		block.Require = slices.Concat(block.Require, require)
		block.Env = slices.Concat(block.Env, f.env)
		if given("tag") && !slices.ContainsFunc(spec.Blocks, func(b backend.BlockSpec) bool { return slices.Contains(b.After, block.Name) }) {
			block.Tag = f.tag
		}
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
