package jobcmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/provider"
	"github.com/oddci/oddci/provider/client"
)

// Submit returns "submit", a member of "oddci job".
func Submit() *cobra.Command {
	var f jobFlags
	var key string
	cmd := &cobra.Command{
		Use:   "submit (JOB.yaml | [--image P] (--input FILE|DIR... | --range A..B... | --param NAME=VALUES...)) [-- ARG...]",
		Short: "Start a job at a station, and print its id",
		Long: `Submit takes what "oddci run" takes. It builds the programs, uploads what the
station lacks, and returns once the job is stored. You can then go offline.`,
		Example: `  job=$(oddci job submit examples/wordcount/job.yaml)
  oddci job wait $job && oddci job results $job -o counts.txt`,
	}
	f.register(cmd.Flags())
	cmd.Flags().StringVar(&key, "idempotency-key", "", "if a job was submitted with this `KEY`, print its id and start no other (default: a new key)")
	return remote.Command(cmd, func(cmd *cobra.Command, station *client.Client, args []string) error {
		job, err := f.submit(cmd, args, station, nil, func(ctx context.Context, spec backend.JobSpec) (uuid.UUID, error) {
			return station.SubmitOnce(ctx, cmp.Or(key, uuid.NewString()), spec)
		})
		if err != nil {
			return err
		}
		return printJobID(cmd, job, "")
	})
}

func printJobID(cmd *cobra.Command, job uuid.UUID, prefix string) error {
	return cliutil.Print(cmd, map[string]uuid.UUID{"job": job}, func(w io.Writer, _ map[string]uuid.UUID) { fmt.Fprintf(w, "%s%s\n", prefix, job) })
}

// submit starts the job at a running station.
func (f *jobFlags) submit(cmd *cobra.Command, args []string, station provider.API, outputs []writtenPath,
	send func(context.Context, backend.JobSpec) (uuid.UUID, error),
) (uuid.UUID, error) {
	overview, err := station.Overview(cmd.Context()) // before a build that may take long
	if err != nil {
		return uuid.Nil, err
	}
	local, err := f.build(cmd, args)
	if err != nil {
		return uuid.Nil, err
	}
	defer local.close()
	if err := f.useInstance(cmd, local, station, !namesJobFile(cmd, args)); err != nil {
		return uuid.Nil, err
	}
	if err := local.check(outputs); err != nil {
		return uuid.Nil, err
	}
	if len(local.images.pieces) > 0 && f.instance == "" {
		cliutil.NewProgress(cmd).Say("%s.", describeAirtime(local.images.sizeOnAir(), overview.Broadcast.Bitrate, 0))
	}
	if err := local.store(cmd.Context(), station); err != nil {
		return uuid.Nil, err
	}
	// Ctrl-C from here on must not leave a job that the user does not know of.
	ctx, stop := context.WithTimeout(context.WithoutCancel(cmd.Context()), submitTimeout)
	defer stop()
	return send(ctx, local.spec)
}

// useInstance puts the job on --instance. With inherit, its image fills in for --image and --data.
func (f *jobFlags) useInstance(cmd *cobra.Command, local *localJob, station provider.API, inherit bool) (err error) {
	if f.instance == "" {
		return nil
	}
	if cliutil.Typed(cmd, "size") {
		return cliutil.Usagef("give either --size or --instance; 'oddci instance resize' changes an instance")
	}
	if local.spec.Instance, err = remote.ParseID(f.instance, "instance"); err != nil {
		return err
	}
	instance, err := station.Instance(cmd.Context(), local.spec.Instance)
	if errors.Is(err, backend.ErrNotFound) {
		return cliutil.Usagef("--instance: %w: 'oddci instance list' shows those that there are", err)
	}
	for digest, name := range instance.Names {
		local.spec.Names.Add(digest, cmp.Or(local.spec.Names[digest], name))
	}
	local.spec.Size = 0
	if inherit {
		image := &local.spec.Blocks[0].Image
		image.Pieces = append(image.Pieces, instance.Image.Pieces...)
		image.Data = cmp.Or(image.Data, instance.Image.Data)
		if len(f.image.source.Programs) == 0 {
			image.Programs = instance.Image.Programs
		}
	}
	return err
}

// followAndSave follows a job at a running station to its end, and saves its results.
func (target *targetStation) followAndSave(cmd *cobra.Command, job uuid.UUID, to destinations) error {
	progress := cliutil.NewProgress(cmd)
	progress.Say("Job %s is at the station. Ctrl-C cancels it, and keeps what is finished.", job)
	err := finish(cmd.Context(), cmd, target, job, progress, to)
	if err == nil {
		return nil
	}
	again := []string{"job", "resume", job.String()}
	for _, flag := range [][]string{{"-o", to.flags.results}, {"--joblog", to.flags.joblog}, {"--out-dir", to.flags.outDir}} {
		if flag[1] != "" {
			again = append(again, flag...)
		}
	}
	return fmt.Errorf("%w\nTo resume: %s", err, target.server.Command(again...))
}
