package emulatecmd

import (
	"bufio"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/google/uuid"
	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/keys"
	"github.com/oddci/oddci/internal/units"
)

type recordFlags struct {
	output  string
	image   pack.Source
	packing pack.Options
	agents  []string
	bitrate units.Count
	parity  units.Share
}

type recorded struct {
	File    string  `json:"file"`
	Trust   string  `json:"trust"`
	Bytes   int64   `json:"bytes"`
	Seconds float64 `json:"seconds"`
}

// Record returns the record command.
func Record() *cobra.Command {
	f := recordFlags{bitrate: controller.DefaultBitrate}
	cmd := &cobra.Command{
		Use:   "record -o FILE.ts",
		Short: "Write a broadcast that boots and wakes any box, with no station",
		Long: `Record writes one whole cycle of a station's broadcast: the agent, an image and a
standing wakeup. It is signed with a new key, whose public half goes to FILE.ts.pub.`,
		Example: `  oddci record -o demo.ts --image ./examples/mersenne --agent ./cmd/pna --bitrate 8M
  oddci emulate stb --tuner demo.ts --trust demo.ts.pub --input exponents.txt`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.record(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "the transport stream's `FILE`")
	flags.StringArrayVar(&f.image.Programs, "image", nil, "the `PROGRAM` that boxes wake for (default: one that copies stdin to stdout)")
	flags.StringVar(&f.image.Data, "data", "", "a `DIR` of common data")
	flags.BoolVar(&f.packing.Native, "native", false, "build a Go package as a Linux executable and not for WASI")
	flags.StringArrayVar(&f.agents, "agent", nil, "the agent's `PROGRAM`; repeat it for more architectures (default: the pna beside oddci)")
	flags.Var(&f.bitrate, "bitrate", "of the carousel, in bit/s")
	flags.Var(&f.parity, "fec", "add this share of Reed-Solomon parity")
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func (f *recordFlags) record(cmd *cobra.Command) error {
	if f.output == "-" {
		return cliutil.Usagef("-o: a recording comes with a key file, so name a file and not stdout")
	}
	if err := controller.CheckBitrate(int64(f.bitrate)); err != nil {
		return cliutil.Usagef("--bitrate: %w", err)
	}
	agents, err := images.AgentsForAir(cmd.Context(), f.agents, cliutil.Logger(cmd))
	if err != nil {
		return cliutil.Usagef("--agent: %w", err)
	}
	if len(agents) == 0 {
		return cliutil.Usagef("there is no pna beside oddci to broadcast: give --agent ./cmd/pna, or install both with 'go install ./cmd/...'")
	}
	bundle, report, err := pack.Load(cmd.Context(), f.image, f.packing)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	report.Print(cmd.ErrOrStderr())
	trust, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	file, err := os.Create(f.output)
	if err != nil {
		return cliutil.Usagef("-o: %w: choose a place that you can write to", err)
	}
	result := recorded{File: f.output, Trust: f.output + ".pub"}
	out := bufio.NewWriter(file)
	config := controller.Config{Key: key, Bitrate: int64(f.bitrate), Parity: float64(f.parity), Agents: agents}
	length, err := controller.RecordPieces(out, config, controller.Spec{ID: uuid.New(), Image: bundle.Image}, bundle.Blobs, bundle.Pieces.Load)
	err = errors.Join(err, out.Flush())
	result.Bytes, _ = file.Seek(0, io.SeekCurrent) // a pipe has no size to tell
	if err := errors.Join(err, file.Close(), keys.WritePublic(result.Trust, trust)); err != nil {
		return err
	}
	result.Seconds = length.Seconds()
	return cliutil.Print(cmd, result, func(w io.Writer, r recorded) {
		fmt.Fprintf(w, "%s holds %.1f s of broadcast in %s, signed for %s\n", r.File, r.Seconds, humanize.Bytes(uint64(r.Bytes)), r.Trust)
	})
}
