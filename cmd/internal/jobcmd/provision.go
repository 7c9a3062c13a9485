package jobcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider"
)

// The census and the emulated boxes hold no pointers, so collecting often costs little,
// and halves the memory.
const censusGCPercent = 20

type provisionFlags struct {
	image         imageFlags
	selection     selectFlags
	emulation     emulationFlags
	server        remote.Flags
	size          units.Count
	hold, timeout time.Duration
}

type provisioned struct {
	Instance       uuid.UUID `json:"instance"`
	Emulated       bool      `json:"emulated"`
	Requested      int       `json:"requested"`
	Size           int       `json:"size"`
	Audience       int       `json:"audience"`
	Heartbeats     int64     `json:"heartbeats"`
	CentreMessages int64     `json:"centre_messages,omitempty"`
	ImageBytes     int64     `json:"image_bytes"`
	WakeupSeconds  float64   `json:"wakeup_seconds"`
	ReleaseSeconds float64   `json:"release_seconds"`
	SizeMin        int       `json:"size_min"`
	SizeMax        int       `json:"size_max"`
	Stays          bool      `json:"stays"`
	Expires        time.Time `json:"expires,omitzero"`
}

// Provision returns the provision command.
func Provision() *cobra.Command {
	var f provisionFlags
	cmd := &cobra.Command{
		Use:   "provision --size N",
		Short: "Wake exactly N boxes by broadcast",
		Long: `Provision starts a station and an emulated audience, broadcasts an image and a
signed wakeup in a real transport stream, and waits until N boxes say in their
own heartbeats that they are busy. Then it dismantles the instance.

With --server it uses a running station, and returns as soon as the instance is
full. The instance stays until --for ends or, without that, until it is released.`,
		Example: `  oddci provision --size 1e6
  oddci provision --size 1e6 --cells 4
  oddci provision --size 1000 --require 'mem>=512' --audience 1e4 --record wakeup.ts
  oddci provision --size 1e5 --churn 0.1 --heartbeat-rate 1e5 --for 2m
  oddci provision --size 500 --image ./examples/mersenne --for 8h --server https://station.example.org:8443`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return explain(cmd, f.provision(cmd)) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.size, "size", "boxes to wake")
	f.image.register(flags)
	f.selection.register(flags)
	flags.DurationVar(&f.hold, "for", 0, "how long to hold the instance (default: not at all, or with --server until it is released)")
	flags.DurationVar(&f.timeout, "timeout", 0, "give up, with exit code 3, if the instance is not full by then (default: wait)")
	f.server.Register(flags)
	f.emulation.register(flags, provisionHeartbeatRate)
	cobra.CheckErr(cmd.MarkFlagRequired("size"))
	return cmd
}

func checkSize(size units.Count) error {
	if size < 1 || size > controller.MaxSize {
		return cliutil.Usagef("--size is %s: give 1 to %s boxes", comma(int64(size)), comma(controller.MaxSize))
	}
	return nil
}

func (f *provisionFlags) provision(cmd *cobra.Command) (err error) {
	if err := checkSize(f.size); err != nil {
		return err
	}
	if f.hold < 0 || f.timeout < 0 {
		return cliutil.Usagef("--for and --timeout cannot be negative: give a duration such as 90s")
	}
	scale, err := f.selection.scale()
	if err != nil {
		return err
	}
	reads := slices.Concat(f.image.paths(), usedPaths(programRole, f.emulation.agents...), settingsPaths(cmd))
	if err := checkOverlap(f.emulation.paths(), reads); err != nil {
		return err
	}
	bundle, require, err := f.image.load(cmd)
	if err != nil {
		return err
	}
	request := provider.InstanceRequest{Image: bundle.Image, Size: int(f.size), Require: require, Scale: scale}
	f.image.name(&request.Names, bundle.Image)
	ctx, target, err := f.open(cmd, &request)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.close()) }()

	if len(bundle.Image.Pieces) > 0 {
		f.announceAirtime(cmd, target, imagesOf(bundle))
	}
	if err := imagesOf(bundle).store(ctx, target); err != nil {
		return err
	}
	instance, err := target.CreateInstance(ctx, request)
	if err != nil {
		return err
	}
	p := provisioning{targetStation: target, progress: cliutil.NewProgress(cmd), exact: f.emulation.churn == 0}
	if target.server != nil {
		p.exact = request.Size < neverExact
	}
	p.result = provisioned{Instance: instance.ID, Requested: request.Size, ImageBytes: bundle.Size(), Stays: target.server != nil, Expires: instance.Expires}
	err = p.run(ctx, f.timeout, f.hold)
	p.progress.Clear()
	if target.received != nil {
		p.result.CentreMessages = target.received()
	}
	if err != nil && cliutil.ExitCode(err) != cliutil.ExitPartial {
		releasing, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
		defer stop()
		if kept := target.ReleaseInstance(releasing, instance.ID); kept != nil && target.server != nil {
			p.progress.Say("The instance may still be there: %s", target.server.Command("instance", "release", instance.ID.String()))
		}
		return errors.Join(context.Cause(ctx), ignoreCancel(err))
	}
	return errors.Join(cliutil.Print(cmd, p.result, printProvisioned), err)
}

func (f *provisionFlags) open(cmd *cobra.Command, request *provider.InstanceRequest) (context.Context, *targetStation, error) {
	if !f.server.Given() {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(censusGCPercent)
		}
		return f.emulation.open(cmd, request.Size, []need{{image: request.Image, require: request.Require, boxes: request.Size}})
	}
	request.Lifetime = f.hold
	target, err := f.emulation.connect(cmd, &f.server)
	return cmd.Context(), target, err
}

// ignoreCancel drops an error that only says that a context has ended.
func ignoreCancel(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func printProvisioned(w io.Writer, p provisioned) {
	kind := "real"
	if p.Emulated {
		kind = "emulated"
	}
	fmt.Fprintf(w, "instance    %s\n", p.Instance)
	fmt.Fprintf(w, "size        %s of %s asked for, busy by their own heartbeats\n", comma(p.Size), comma(p.Requested))
	fmt.Fprintf(w, "audience    %s, %s\n", count(p.Audience, kind+" box"), count(p.Heartbeats, "heartbeat"))
	if p.CentreMessages > 0 {
		fmt.Fprintf(w, "centre      %s\n", count(p.CentreMessages, "message"))
	}
	fmt.Fprintf(w, "image       %s\n", humanize.Bytes(uint64(p.ImageBytes)))
	fmt.Fprintf(w, "wakeup      %s\n", formatSeconds(p.WakeupSeconds))
	switch {
	case p.Stays && p.Expires.IsZero():
		fmt.Fprintln(w, "stays       until it is released")
	case p.Stays:
		fmt.Fprintf(w, "stays       until %s\n", p.Expires.Local().Format(time.DateTime))
	case p.ReleaseSeconds > 0:
		fmt.Fprintf(w, "while held  %s to %s truly busy\n", comma(p.SizeMin), comma(p.SizeMax))
		fmt.Fprintf(w, "release     %s\n", formatSeconds(p.ReleaseSeconds))
	}
}
