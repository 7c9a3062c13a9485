package jobcmd

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/pna/dve"
)

type trial struct {
	Tasks      int64     `json:"tasks"`
	ExitCode   int       `json:"exit_code"`
	Fault      box.Fault `json:"fault,omitempty"`
	Stdout     string    `json:"stdout"`
	Stderr     string    `json:"stderr"`
	Seconds    float64   `json:"seconds"`
	CPUSeconds float64   `json:"cpu_seconds"`
	PeakMemory int64     `json:"peak_memory"`
	Files      []string  `json:"files,omitempty"`
}

// try runs a job's first task in a sandbox here, with no station.
func try(cmd *cobra.Command, local *localJob) error {
	first := slices.IndexFunc(local.spec.Blocks, func(b backend.BlockSpec) bool { return b.HasTasks() && len(b.After) == 0 && b.Pre.IsZero() })
	survey := local.surveys[first]
	if survey.Tasks == 0 {
		return cliutil.Usagef("--try has no task to run: it takes the first from an input that is not empty and has no pre program")
	}
	var stdout bytes.Buffer
	outcome, err := runHere(cmd, local, &local.spec.Blocks[first], box.Task{Args: survey.FirstArgs, Stdin: bytes.NewReader(survey.FirstInput), Stdout: &stdout})
	if err != nil {
		return err
	}
	result := trial{
		survey.Tasks, outcome.ExitCode, outcome.Fault, stdout.String(), string(outcome.Stderr),
		outcome.WallTime.Seconds(), outcome.CPUTime.Seconds(), outcome.PeakMemory, nil,
	}
	files, err := box.UnpackFiles(outcome.Files)
	if err != nil {
		return err
	}
	for _, file := range files {
		result.Files = append(result.Files, file.Name)
	}
	if err := cliutil.Print(cmd, result, func(w io.Writer, t trial) { fmt.Fprint(w, t.Stdout) }); err != nil {
		return err
	}
	stderr := cmd.ErrOrStderr()
	printStderr(stderr, result.Stderr)
	for _, file := range files {
		fmt.Fprintf(stderr, "  output file: %s, %s\n", cliutil.Visible(file.Name), humanize.Bytes(uint64(len(file.Content))))
	}
	fmt.Fprintf(stderr, "The first task took %.3f s (%.3f s of CPU) and %s of memory. At that pace, %s on one core: %s.\n",
		result.Seconds, result.CPUSeconds, humanize.IBytes(uint64(result.PeakMemory)), count(survey.Tasks, "task"), formatSeconds(float64(survey.Tasks)*result.Seconds))
	if outcome.Failed() {
		return fmt.Errorf("the first task failed: %s", outcome.Cause())
	}
	return nil
}

func runHere(cmd *cobra.Command, local *localJob, block *backend.BlockSpec, task box.Task) (box.Outcome, error) {
	platform, ok := block.Image.PlatformFor(&box.Attributes{Arch: runtime.GOARCH, Native: dve.NativeSupport() == nil, OwnRoot: dve.OwnRootSupport()})
	if !ok {
		return box.Outcome{}, cliutil.Usagef("this machine cannot run the image: add a WASI build with --image")
	}
	sandbox, err := dve.NewPool(dve.Options{Workers: 1, AllowNative: platform != box.WASI})
	if err != nil {
		return box.Outcome{}, err
	}
	defer sandbox.Close()
	program, _ := images.Bundle{Image: block.Image, Blobs: local.images.blobs, Pieces: local.images.pieces}.Program(platform)
	if err := sandbox.Prepare(cmd.Context(), program); err != nil {
		return box.Outcome{}, err
	}
	task.Env, task.Limits, task.KeepFiles, task.Checkpoint.Save = block.Env, block.Limits, true, func([]byte) {}
	return sandbox.Run(cmd.Context(), program, task)
}
