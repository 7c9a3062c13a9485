package jobcmd

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend/pack"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/internal/images"
)

type packFlags struct {
	image  imageFlags
	output string
}

type packed struct {
	pack.Report
	File       string    `json:"file"`
	Image      box.Image `json:"image"`
	BytesOnAir int64     `json:"bytes_on_air"`
}

// Pack returns the pack command.
func Pack() *cobra.Command {
	var f packFlags
	cmd := &cobra.Command{
		Use:   "pack PROGRAM... [--with PROGRAM|PATH]... [--root DIR|ARCHIVE]... -o FILE",
		Short: "Pack a program with all that it needs, for later jobs",
		Long: `Pack finds a program's loader and libraries, a script's interpreter, and a Python
script's standard library and the packages that it imports. It writes them to one
file, which --image, the console and the API take on any machine.

"oddci run --image PROGRAM" packs in the same way, so a job needs no such file.
Several programs are builds of the same one, for different processors.`,
		Example: `  oddci pack blastp -o blastp.oddci
  oddci pack count.sh --with awk --with sort -o count.oddci
  oddci pack simulate.py --root python-amd64.tar --root ./armhf -o simulate.oddci`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return explain(cmd, f.pack(cmd, args)) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "the image's `FILE`")
	f.image.registerPacking(flags)
	cobra.CheckErr(cmd.MarkFlagRequired("output"))
	return cmd
}

func (f *packFlags) pack(cmd *cobra.Command, programs []string) error {
	if f.output == "-" || f.output == "" {
		return cliutil.Usagef("-o: name the file to write, such as program.oddci")
	}
	f.image.source.Programs, f.image.options.Always = programs, true
	if err := checkOverlap([]writtenPath{{f.output, "-o"}}, append(f.image.paths(), settingsPaths(cmd)...)); err != nil {
		return err
	}
	// The file is opened first, since packing may take minutes, and emptied only once that has worked.
	_, absent := os.Lstat(f.output)
	file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE, 0o666) //nolint:gosec // the umask decides, as for any output
	if err != nil {
		return cliutil.Usagef("-o: %w: choose a place that you can write to", err)
	}
	defer file.Close()
	bundle, report, err := pack.Load(cmd.Context(), f.image.source, f.image.packing(cmd))
	if err != nil {
		if absent != nil {
			_ = os.Remove(f.output) // or an empty file stays
		}
		return cliutil.Usagef("%w", err)
	}
	if err := overwrite(file, bundle); err != nil {
		return err
	}
	return cliutil.Print(cmd, packed{report, f.output, bundle.Image, imagesOf(bundle).sizeOnAir()}, func(w io.Writer, p packed) {
		p.Print(w)
		fmt.Fprintf(w, "Wrote %s. %s.\n", p.File, describeAirtime(p.BytesOnAir, controller.DefaultBitrate, 0))
	})
}

func overwrite(file *os.File, bundle images.Bundle) error {
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		err = file.Truncate(0)
	}
	if err != nil {
		return err
	}
	return errors.Join(bundle.WriteFile(file), file.Close())
}
