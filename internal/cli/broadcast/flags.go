package broadcast

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/cli/cliutil"
	"github.com/oddci/oddci/internal/playout"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tsio"
)

const addressHelp = `An address is a file, a pipe, - for standard input or output,
udp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N], or the same with rtp://.`

const eventsHelp = `Each line of --events is TIME|now NAME text:...|hex:..., such as
"2.5s goal text:1-0". TIME counts from the first output packet.`

// jobFlags are the flags that build, play and insert share.
type jobFlags struct {
	job   playout.Job
	app   carousel.Application
	noAIT bool
}

func (f *jobFlags) register(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &f.job.Carousel
	flags.SortFlags = false
	flags.Var(positive("RATE", &c.Bitrate, "1M"), "bitrate", "the carousel's bit/s, parity included")
	flags.Var(&c.Profile, "profile", "signal for generic, hbbtv, mhp or ginga receivers")
	flags.Var(choice(&c.NoCompression, map[string]bool{"auto": false, "never": true}), "compress", "compress the modules that shrink (default auto)")
	flags.Var((*units.Share)(&c.Parity), "fec", "add this much Reed-Solomon parity on a PID of its own, such as 0.35")
	flags.StringVar(&f.job.StateDir, "dir", "", "keep version numbers in the directory `STATE`, so that no later run reuses one")

	flags.StringVar(&f.app.Entry, "entry", "", "the `PATH` or class that the application starts with (hbbtv: index.html, ginga: main.ncl)")
	flags.StringVar(&f.app.URL, "url", "", "load the application from this `URL` and not from the carousel")
	flags.StringVar(&f.app.Name, "app-name", "", "the application's name as `TEXT` (default: its entry)")
	flags.StringVar(&f.app.Language, "language", "eng", "the ISO 639-2 `CODE` of the name's language")
	flags.Var(number(&f.app.OrgID, 1, math.MaxUint32), "org-id", "your registered organisation id (default 1)")
	flags.Var(number(&f.app.ID, 1, 0x7FFF), "app-id", "the application's id (default 1)")
	flags.Var(&value{kind: "CODE", text: "autostart", parse: func(text string) (err error) {
		f.app.Control, err = tsmux.ParseControl(text)
		return err
	}}, "control", "autostart, present, kill, prefetch, disabled or another control code")
	flags.BoolVar(&f.noAIT, "no-ait", false, "signal no application")

	flags.Var(&value{kind: "PATH:NAME=ID,...", parse: func(text string) error {
		object, err := playout.ParseEventObject(text)
		f.job.EventObjects = append(f.job.EventObjects, object)
		return err
	}}, "event-object", "add a StreamEvent object; may be repeated")
	flags.StringVar(&f.job.Events, "events", "", "fire the events in this `FILE` or pipe")

	flags.Var(pid(&c.PID), "pid", "the carousel's PID (default: a free one, as for all PIDs)")
	flags.Var(pid(&c.AITPID), "ait-pid", "the AIT's PID")
	flags.Var(pid(&c.EventPID), "event-pid", "the events' PID")
	flags.Var(pid(&c.ParityPID), "fec-pid", "the parity's PID")
	flags.Var(number(&c.ComponentTag, 1, math.MaxUint8), "component-tag", "the carousel's component tag (default: a free one)")
	flags.Var(number(&c.CarouselID, 1, math.MaxUint32), "carousel-id", "the carousel's id (default 1)")
}

func (f *jobFlags) registerLive(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.job.Settle = time.Second
	flags.BoolVar(&f.job.Watch, "watch", false, "put changes to DIR on air")
	flags.Var(duration(&f.job.Settle), "settle", "how long DIR must be quiet before a change goes on air")
	flags.Var(duration(&f.job.For), "for", "stop after this time")
}

// finish completes the job once the flags have been read.
func (f *jobFlags) finish(cmd *cobra.Command, dir string) (playout.Job, error) {
	job := f.job
	job.Dir, job.Log = dir, cliutil.Logger(cmd)
	if err := checkJSON(cmd, job.Output); err != nil || f.noAIT {
		return job, err
	}
	app, err := f.application(dir)
	job.Carousel.Applications = []carousel.Application{app}
	return job, err
}

func (f *jobFlags) application(dir string) (carousel.Application, error) {
	app, profile := f.app, f.job.Carousel.Profile
	if app.URL != "" {
		address, err := url.Parse(app.URL)
		if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
			return app, cliutil.Usagef("--url %q must start with http:// or https:// and a host", app.URL)
		}
		// The AIT holds a base and a path, which receivers join as they are.
		isPage := strings.Contains(path.Base("/"+address.Path), ".") || address.RawQuery != ""
		if base, _, _ := strings.Cut(app.URL, "?"); app.Entry == "" && isPage && address.Path != "" {
			cut := strings.LastIndex(base, "/") + 1
			app.URL, app.Entry = app.URL[:cut], app.URL[cut:]
		} else if !strings.HasSuffix(app.URL, "/") {
			app.URL += "/"
		}
	}
	app.Entry = strings.TrimPrefix(filepath.ToSlash(app.Entry), "./")
	switch {
	case cmp.Or(app.Entry, profile.DefaultEntry()) != "":
	case profile == carousel.Generic:
		app.Entry, app.Name = ".", cmp.Or(app.Name, "Carousel")
	default:
		return app, cliutil.Usagef("--profile %v needs --entry: the class in %s that the application starts with", profile, dir)
	}
	return app, nil
}

func checkJSON(cmd *cobra.Command, output string) error {
	if cliutil.JSON(cmd) && output == tsio.Stdio {
		return cliutil.Usagef("the stream and --json cannot share standard output: write the stream elsewhere")
	}
	return nil
}

// report prints a command's result, on stderr if the stream has taken stdout.
func report[T any](cmd *cobra.Command, output string, result T, err error, text func(io.Writer, T)) error {
	if _, atStart := errors.AsType[playout.StartError](err); atStart {
		return cliutil.Usagef("%w", err)
	} else if err != nil {
		return err
	}
	if output == tsio.Stdio {
		text(cmd.ErrOrStderr(), result)
		return nil
	}
	return cliutil.Print(cmd, result, text)
}

func printSummary(w io.Writer, s playout.Summary) {
	fmt.Fprintf(w, "%v\nwhole cycles: %d in %.2f s of stream\n", s, s.Cycles, s.Seconds)
}
