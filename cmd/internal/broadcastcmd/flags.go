package broadcastcmd

import (
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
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
	flags.Var(profile(&c.Profile), "profile", "signal for generic, hbbtv, mhp or ginga receivers")
	flags.Var(choice(&c.NoCompression, map[string]bool{"auto": false, "never": true}), "compress", "compress the modules that shrink (default auto)")
	flags.BoolVar(&c.CapLastSection, "cap-last-section", false, "give modules of over 255 blocks the last_section_number 0xFE instead of 0xFF")
	flags.Var((*units.Share)(&c.Parity), "fec", "add this much Reed-Solomon parity on a PID of its own, such as 0.35")
	flags.StringVar(&f.job.StateDir, "dir", "", "keep version numbers in the directory `STATE`, so that no later run reuses one")

	flags.StringVar(&f.app.Entry, "entry", "", "the `PATH` or class that the application starts with (hbbtv: index.html, ginga: main.ncl)")
	flags.StringVar(&f.app.URL, "url", "", "load the application from this `URL` instead of from the carousel")
	flags.StringVar(&f.app.Name, "app-name", "", "the application's name as `TEXT` (default: its entry)")
	flags.StringVar(&f.app.Language, "language", "eng", "the ISO 639-2 `CODE` of the name's language")
	flags.Var(number(&f.app.OrgID, 1, math.MaxUint32), "org-id", "your registered organisation id (default 1)")
	flags.Var(number(&f.app.ID, 1, 0x7FFF), "app-id", "the application's id (default 1)")
	flags.Var(parsed("CODE", "autostart", &f.app.Control, tsmux.ParseControl), "control", "autostart, present, kill, prefetch, disabled or another control code")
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
	flags.Var(number(&c.CarouselID, 1, math.MaxUint32), "carousel-id", "the carousel's id (default: the first free one)")
}

func (f *jobFlags) registerLive(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.job.Settle = time.Second
	flags.BoolVar(&f.job.Watch, "watch", false, "put changes to DIR on air")
	flags.Var(duration(&f.job.Settle), "settle", "how long DIR must stay unchanged before a change goes on air")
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
