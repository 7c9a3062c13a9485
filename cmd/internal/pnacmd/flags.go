package pnacmd

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/internal/uplink"
	"github.com/oddci/oddci/pna"
	"github.com/oddci/oddci/pna/boot"
	"github.com/oddci/oddci/pna/tuner"
	"github.com/oddci/oddci/tsmux/tsio"
)

const flagDir = "dir"

const defaultFreeze = 5 * time.Minute

// Flags are those of a box, whoever starts it.
type Flags struct {
	Dir string

	tuner, trust, tokenFile, input, hours string
	loop, allowNative                     bool
	cores                                 int
	memory, cache                         units.Bytes
	numbers                               []string
	freeze                                time.Duration
}

// Register adds the flags to one of cmd's sets.
func (f *Flags) Register(cmd *cobra.Command, flags *pflag.FlagSet) {
	cmd.Flags().SortFlags, flags.SortFlags = false, false
	flags.StringVar(&f.tuner, "tuner", "", "the transport stream's `ADDRESS`: /dev/dvb/adapter0/demux0, an http:// URL, udp://HOST:PORT, rtp://HOST:PORT, a file, a pipe or -")
	flags.BoolVar(&f.loop, "loop", false, "play a file over and over")
	flags.StringVar(&f.trust, "trust", "", "the `FILE` of the root's public key, or the station's")
	flags.StringVar(&f.tokenFile, "token-file", "", "the `FILE` of the enrolment token, which may be replaced while the box runs; without one the box reports to nobody")
	flags.StringVar(&f.Dir, flagDir, "", "the `DIR` for the box's key, agents and cache")
	flags.StringVar(&f.input, "input", "", "run one task on the woken image with this `FILE` as input, print its result and exit")
	flags.IntVar(&f.cores, "cores", 1, "tasks to run at once")
	flags.Var(&f.memory, "memory", "for all tasks together (default: half the machine's)")
	flags.Var(&f.cache, "cache", "disk space for images, packed and unpacked (default: half of what is free, from 512MiB to 8GiB)")
	flags.StringVar(&f.hours, "hours", "", "lend the box only in these `HOURS` of UTC, such as 22-6,12-14 (default: always)")
	flags.DurationVar(&f.freeze, "freeze", defaultFreeze, "how long a paused box keeps its tasks, stopped, before it drops them")
	flags.BoolVar(&f.allowNative, "allow-native", false, "run Linux executables too, where the kernel can confine them")
	flags.StringSliceVar(&f.numbers, "attribute", nil, "report `NAME=NUMBER`, such as bandwidth=8000 or gpu=1; repeatable")
	for _, name := range []string{"tuner", "trust"} {
		cobra.CheckErr(cobra.MarkFlagRequired(flags, name))
	}
}

// agentArgs passes the flags on to an agent that a manager starts.
func (f *Flags) agentArgs(dir string) []string {
	args := []string{
		"--trust=" + f.trust, "--token-file=" + f.tokenFile, "--dir=" + dir, "--input=" + f.input, "--hours=" + f.hours,
		fmt.Sprint("--cores=", f.cores), fmt.Sprint("--memory=", int64(f.memory)), fmt.Sprint("--cache=", int64(f.cache)),
		fmt.Sprint("--allow-native=", f.allowNative),
	}
	if f.freeze != defaultFreeze { // the agent on air may be one without this flag
		args = append(args, fmt.Sprint("--freeze=", f.freeze))
	}
	for _, pair := range f.numbers {
		args = append(args, `--attribute="`+pair+`"`) // the flag is read as CSV
	}
	return args
}

// config reads the files that the flags name, and checks the rest.
func (f *Flags) config(cmd *cobra.Command) (c pna.Config, err error) {
	c = pna.Config{Dir: f.Dir, TokenFile: f.tokenFile, Cores: f.cores, Memory: int64(f.memory), CacheSize: int64(f.cache), AllowNative: f.allowNative, Freeze: f.freeze, Log: cliutil.Logger(cmd)}
	if c.Trust, err = pna.ReadTrust(f.trust); err != nil {
		return c, cliutil.Usagef("--trust: %w: give root.pub or station.pub, or a recording's .pub file", err)
	}
	if f.tokenFile != "" {
		if c.Token, err = uplink.ReadToken(f.tokenFile); err != nil {
			return c, cliutil.Usagef("--token-file: %w", err)
		}
	}
	if info, err := os.Stat(f.input); f.input != "" && (err != nil || info.IsDir()) {
		return c, cliutil.Usagef("--input: %s is not a file: check the path", f.input)
	}
	// A manager passes the size on in bytes, however it was typed.
	if managed, _ := cmd.Flags().GetBool(boot.ManagedFlag); !managed && f.cache > 0 && f.cache < units.MinBareCapacity {
		return c, cliutil.Usagef("--cache is %d bytes: give a size with its unit, such as 512MiB", f.cache)
	}
	if f.freeze < 0 {
		return c, cliutil.Usagef("--freeze is negative: give a time such as 5m, or 0 to drop tasks at once")
	}
	if f.cores < 1 {
		return c, cliutil.Usagef("--cores is %d: give at least 1", f.cores)
	}
	if c.Hours, err = parseHours(f.hours); err != nil {
		return c, err
	}
	if c.Numbers, err = parseNumbers(f.numbers); err != nil {
		return c, err
	}
	// A manager would otherwise take the agent's refusal for a crash.
	if err := c.Validate(); err != nil {
		return c, cliutil.Usagef("%w", err)
	}
	return c, nil
}

// tune logs a silence unless it is quiet, as a managed agent is: its manager logs that.
func (f *Flags) tune(ctx context.Context, quiet bool) (io.ReadCloser, error) {
	stream, err := tuner.Tune(ctx, f.tuner, tsio.TuneConfig{Loop: f.loop, Lazy: true, LogSilence: !quiet})
	if err != nil {
		return nil, cliutil.Usagef("--tuner: %w", err)
	}
	return stream, nil
}

func parseHours(text string) (hours box.Hours, err error) {
	if text == "" {
		return 0, nil
	}
	parseHour := func(text string) (uint64, error) {
		return strconv.ParseUint(strings.TrimSuffix(strings.TrimSpace(text), ":00"), 10, 8)
	}
	for span := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		first, last, _ := strings.Cut(span, "-")
		from, errFrom := parseHour(first)
		to, errTo := parseHour(last)
		if errFrom != nil || errTo != nil || from > 23 || to > 24 || from == to {
			return 0, cliutil.Usagef("--hours: %q is not a span of whole hours from 0 to 24, such as 22-6", span)
		}
		for hour := range (to+23-from)%24 + 1 {
			hours |= 1 << ((from + hour) % 24)
		}
	}
	return hours, nil
}

func parseNumbers(pairs []string) (map[string]float64, error) {
	numbers := map[string]float64{}
	for _, pair := range pairs {
		// A box can be asked only for what a requirement can name.
		parsed, err := box.ParseRequirements(pair)
		if err != nil || len(parsed) != 1 || parsed[0].Operator != box.Equal || parsed[0].Name == box.Arch {
			return nil, cliutil.Usagef("--attribute: %q is not a name and a number, such as gpu=1", pair)
		}
		name, number := parsed[0].Name, parsed[0].Number
		if name == box.Cores {
			return nil, cliutil.Usagef("--attribute: %q would promise tasks that the box does not run: use --cores", pair)
		} else if math.Signbit(number) && name != box.UTCOffset {
			return nil, cliutil.Usagef("--attribute: %q is negative: give 0 or more", pair)
		}
		numbers[name] = number
	}
	return numbers, nil
}

// obeySignals calls pause at each of the owner's signals, until ctx ends.
func obeySignals(ctx context.Context, pause func(bool)) {
	if boot.PauseSignal == nil {
		return
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, boot.PauseSignal, boot.ResumeSignal)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case received := <-signals:
				pause(received == boot.PauseSignal)
			}
		}
	}()
}
