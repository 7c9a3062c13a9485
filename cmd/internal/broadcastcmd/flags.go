package broadcastcmd

import (
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/tsmux"
)

const addressHelp = `An address is a file, a pipe, - for standard input or output,
udp://[SOURCE@]HOST:PORT[?iface=NAME&ttl=N&pkt_size=N], the same with rtp://
and fec=LxD, or srt://HOST:PORT[?mode=listener&passphrase=TEXT&latency=MS].
An input may also be an http(s):// URL, a pcap file or a DVB demux device.`

const eventsHelp = `Each line of --events is TIME|now NAME text:...|hex:..., such as
"2.5s goal text:1-0". TIME counts from the first output packet, and a # between
spaces begins a comment.`

// jobFlags are the flags that build, play and insert share.
type jobFlags struct {
	plan      playout.Plan
	options   playout.Options
	carousel  playout.Carousel
	app       playout.Application
	noAIT     bool
	blockSize uint16
}

func (f *jobFlags) register(cmd *cobra.Command) {
	flags, c := cmd.Flags(), &f.carousel.Config
	flags.SortFlags = false
	flags.Var(positive("RATE", &c.Bitrate, ""), "bitrate", "the carousel's bit/s, parity included (default 1M)")
	flags.Var(profile(&c.Profile), "profile", "signal for generic, hbbtv, mhp or ginga receivers, or ssu for a software update")
	flags.Var(&value{kind: "OUI", parse: func(text string) error {
		target, err := carousel.ParseSSUTarget(text)
		c.Targets = append(c.Targets, target)
		return err
	}}, "oui", "with --profile ssu, the receivers: OUI[,model=N][,hardware=N][,software=N][,dir=FOLDER]; may be repeated")
	flags.Var(choice(&c.NoCompression, map[string]bool{"auto": false, "never": true}), "compress", "compress the modules that shrink (default auto)")
	flags.Bool("cap-last-section", false, "")
	cobra.CheckErr(flags.MarkDeprecated("cap-last-section", "last_section_number is always capped"))
	flags.Var(number(&f.blockSize, carousel.MinBlockSize, carousel.MaxBlockSize), "block-size", "the bytes in a block (default 4066, or 521 with --fec)")
	flags.Var((*units.Share)(&c.Parity), "fec", "add this much Reed-Solomon parity on a PID of its own, such as 0.35")
	flags.StringVar(&f.options.StateDir, "dir", "", "keep version numbers in the directory `STATE`, so that no later run reuses one (default for live output: under ~/.local/state)")
	flags.BoolVar(&f.carousel.Filter.Hidden, "hidden", false, "also send the files whose names begin with a dot")
	flags.StringArrayVar(&f.carousel.Filter.Exclude, "exclude", nil, "leave out the files that match `GLOB`, such as *.map or drafts/*; may be repeated")

	flags.StringVar(&f.app.Entry, "entry", "", "the `PATH` or class that the application starts with (hbbtv: index.html, ginga: main.ncl)")
	flags.StringVar(&f.app.URL, "url", "", "load the application from this `URL` instead of from the carousel; DIR is then optional")
	flags.StringVar(&f.app.Name, "app-name", "", "the application's name as `TEXT` (default: its entry)")
	flags.StringVar(&f.app.Language, "language", "eng", "the ISO 639-2 `CODE` of the name's language")
	flags.Var(number(&f.app.OrgID, 1, math.MaxUint32), "org-id", "your registered organisation id (default 1)")
	flags.Var(number(&f.app.ID, 1, 0x7FFF), "app-id", "the application's id (default 1)")
	flags.Var(parsed("CODE", "autostart", &f.app.Control, tsmux.ParseControl), "control", "autostart, present, kill, prefetch, disabled or another control code")
	f.app.Priority = new(uint8(1))
	flags.Var(number(f.app.Priority, 0, math.MaxUint8), "priority", "of several autostart applications, the highest starts (default 1)")
	flags.BoolVar(&f.noAIT, "no-ait", false, "signal no application")

	flags.Var(&value{kind: "PATH:NAME=ID,...", parse: func(text string) error {
		object, err := playout.ParseEventObject(text)
		f.carousel.EventObjects = append(f.carousel.EventObjects, object)
		return err
	}}, "event-object", "add a StreamEvent object; may be repeated")
	flags.StringVar(&f.options.Events, "events", "", "fire the events in this `FILE` or pipe")

	flags.Var(pid(&c.PID), "pid", "the carousel's PID (default: a free one, as for all PIDs)")
	flags.Var(pid(&f.app.AITPID), "ait-pid", "the AIT's PID")
	flags.Var(pid(&c.EventPID), "event-pid", "the events' PID")
	flags.Var(pid(&c.ParityPID), "fec-pid", "the parity's PID")
	flags.Var(number(&c.ComponentTag, 1, math.MaxUint8), "component-tag", "the carousel's component tag (default: a free one)")
	flags.Var(number(&c.CarouselID, 1, math.MaxUint32), "carousel-id", "the carousel's id (default: the first free one)")
}

func (f *jobFlags) registerLive(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.carousel.Settle = time.Second
	flags.BoolVar(&f.carousel.Watch, "watch", false, "put changes to DIR on air")
	flags.Var(duration(&f.carousel.Settle), "settle", "how long DIR must stay unchanged before a change goes on air")
	flags.Var(duration(&f.options.For), "for", "stop after this time")
}

// run makes a plan of the flags and the directory, which --url can do without, and runs it.
func (f *jobFlags) run(cmd *cobra.Command, output string, dir []string) error {
	if err := checkJSON(cmd, output); err != nil {
		return err
	}
	f.carousel.Config.BlockSize = int(f.blockSize)
	if f.carousel.Config.Profile == carousel.SSU {
		if f.app.URL != "" || f.app.Entry != "" {
			return cliutil.Usagef("a software update has no application: leave out --url and --entry")
		}
		f.noAIT = true
	}
	if len(dir) == 0 && (f.app.URL == "" || f.noAIT) {
		return cliutil.Usagef("name the directory to broadcast, or give --url")
	}
	f.plan.To, f.options.Log, f.options.DefaultStateDir = []string{output}, cliutil.Logger(cmd), playout.DefaultStateDir(output)
	f.carousel.Name, f.carousel.Dir, f.carousel.Programs = "DIR", strings.Join(dir, ""), f.app.Programs
	f.carousel.Config.Events = f.options.Events != ""
	if f.app.URL == "" {
		f.app.Carousel = f.carousel.Name
	} else if !f.noAIT && f.hasNoFiles() {
		f.carousel.Dir = ""
	}
	if f.carousel.Dir != "" || f.carousel.Config.Events || len(f.carousel.EventObjects) > 0 {
		f.plan.Carousels = []playout.Carousel{f.carousel}
	} else if f.app.URL == "" {
		return cliutil.Usagef("the directory's name is empty")
	}
	if !f.noAIT {
		f.app.Profile = f.carousel.Config.Profile
		f.plan.Applications = []playout.Application{f.app}
	}
	engine, err := playout.New(f.plan, f.options)
	if err != nil {
		return cliutil.Usagef("%w", err)
	}
	defer engine.Close()
	err = engine.Run(cmd.Context())
	return report(cmd, output, engine.Summary(), err, printSummary)
}

// hasNoFiles reports whether the directory is empty, and will stay so for all that goes on air.
func (f *jobFlags) hasNoFiles() bool {
	entries, err := os.ReadDir(f.carousel.Dir)
	isSent := func(entry os.DirEntry) bool { return !f.carousel.Filter.Omits(entry.Name()) }
	return err == nil && !f.carousel.Watch && !slices.ContainsFunc(entries, isSent)
}
