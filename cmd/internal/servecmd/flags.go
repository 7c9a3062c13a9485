package servecmd

import (
	"cmp"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/playout"
	"github.com/oddci/oddci/cmd/internal/cliutil"
	"github.com/oddci/oddci/cmd/internal/remote"
	"github.com/oddci/oddci/controller"
	"github.com/oddci/oddci/emulator"
	"github.com/oddci/oddci/emulator/boxlist"
	"github.com/oddci/oddci/internal/images"
	"github.com/oddci/oddci/internal/units"
	"github.com/oddci/oddci/provider/httpapi"
	"github.com/oddci/oddci/provider/join"
	"github.com/oddci/oddci/station/daemon"
	"github.com/oddci/oddci/tsmux"
)

// Multiplexers count up from low numbers, so these are the least likely to be taken.
// The tag is among those that ISDB-Tb keeps for data.
const (
	insertedTag = "0x70"
	insertedID  = "7000"
)

type flags struct {
	daemon.Config
	bitrate, heartbeatRate, audience units.Count
	parity                           units.Share
	agents, channels                 []string
	shards                           box.Shards
	pid, tag, id, ait                string
	boxes, words                     string
	initOnly                         bool
}

func (f *flags) register(cmd *cobra.Command) {
	f.bitrate, f.heartbeatRate = controller.DefaultBitrate, controller.DefaultHeartbeatRate
	flags, n := cmd.Flags(), &f.Network
	flags.SortFlags = false
	flags.StringVar(&f.Station.Dir, "dir", remote.StateDir, "keep keys, tokens and jobs in `DIR`")
	flags.BoolVar(&f.initOnly, "init", false, "only make the keys and tokens, and the accounts for NATS servers")
	flags.StringArrayVar(&f.To, "to", nil, "play the stream to `ADDRESS`: udp://HOST:PORT, rtp://HOST:PORT, a file or -; repeatable")
	flags.Var(&f.bitrate, "bitrate", "of the carousel, in bit/s")
	flags.StringArrayVar(&f.channels, "channel", nil, "also air on another multiplex, `NAME,RATE,ADDRESS`, such as north,500k,udp://239.1.1.2:1234; repeatable")
	flags.Var(&f.parity, "fec", "add this share of Reed-Solomon parity to images and agents")
	flags.StringArrayVar(&f.agents, "agent", nil, "the agent's `PROGRAM`; repeat it for more architectures (default: the pna beside oddci)")
	flags.Var(&f.heartbeatRate, "heartbeat-rate", "of the boxes that this process counts, per second")
	flags.TextVar(&f.shards, "shards", box.AllShards, "count the boxes of the shards `A-B`, or none, where no 'oddci cell' does")
	flags.Var(&f.audience, "audience", "emulate so many boxes in this process")
	flags.StringVar(&f.boxes, "boxes", "", "emulate the boxes of this CSV `FILE`, repeated up to --audience")

	flags.StringVar(&f.From, "from", "", "insert the carousel into the multiplex at `ADDRESS`; a file is played over and over")
	flags.Uint16Var(&f.Program, "program", 0, "with --from, the program to add to (default: the first)")
	flags.StringVar(&f.ait, "ait", "", "with --from, `merge|replace` the applications that the program already has")
	flags.StringVar(&f.pid, "pid", carousel.InsertedPID.String(), "with --from, the carousel's `PID`; its AIT and parity take the next two")
	flags.StringVar(&f.tag, "component-tag", insertedTag, "the carousel's `TAG`")
	flags.StringVar(&f.id, "carousel-id", insertedID, "the carousel's `ID`")

	flags.StringVar(&n.Listen, "listen", "127.0.0.1:8080", "serve the HTTP API and the console at `HOST:PORT`; port 0 is any free one")
	f.MaxUpload = httpapi.DefaultMaxUpload
	flags.Var((*units.Capacity)(&f.MaxUpload), "max-upload", "the largest input or program that the API takes, also once unpacked")
	flags.TextVar(&f.Join, "join", join.Hosts, "`WHO` may lend a browser tab at /join: hosts who have signed in, anyone, or off")
	flags.StringVar(&f.HbbTV.URL, "hbbtv", "", "let HbbTV televisions join, which reach this station at `URL`")
	flags.StringVar(&f.words, "hbbtv-words", "", "a YAML `FILE` with what they say to their viewers (default: English)")
	flags.StringVar(&n.NATSListen, "nats-listen", "127.0.0.1:4222", "run the embedded NATS server at `HOST:PORT`")
	flags.StringVar(&f.Station.NATS, "nats", "", "use the NATS servers at these comma-separated `URLS` instead")
	flags.StringVar(&n.NATSWebSocket, "nats-websocket", "", "with --nats, the `URL` of their WebSocket listener, for browsers")
	flags.StringArrayVar(&n.Advertise, "advertise", nil, "tell boxes to connect to `HOST:PORT`; repeatable (default: --nats-listen or --nats)")
	flags.StringVar(&n.CertFile, "tls-cert", "", "the PEM certificate chain `FILE` of both listeners")
	flags.StringVar(&n.KeyFile, "tls-key", "", "the `FILE` of its key")
	flags.StringVar(&n.CAFile, "tls-ca", "", "broadcast the certificates in `FILE` as those that vouch for NATS (default: the last of --tls-cert)")
	flags.BoolVar(&n.Insecure, "insecure", false, "allow plain text off loopback, where anyone on the path reads tokens and tasks")
	cmd.MarkFlagsMutuallyExclusive("nats", "nats-listen")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

func (f *flags) config(cmd *cobra.Command) (config daemon.Config, err error) {
	if err := f.check(cmd); err != nil {
		return config, err
	}
	if f.boxes != "" {
		listed, err := boxlist.Load(f.boxes, cmd.InOrStdin())
		if err != nil {
			return config, cliutil.Usagef("--boxes: %w", err)
		}
		f.Audience.Boxes, f.audience = boxlist.Attributes(listed), cmp.Or(f.audience, units.Count(len(listed)))
	}
	if f.words != "" {
		if f.HbbTV.Words, err = join.ReadWords(f.words); err != nil {
			return config, cliutil.Usagef("--hbbtv-words: %w", err)
		}
	}
	log := cliutil.Logger(cmd)
	f.Station.Log, f.Audience.Size, f.Audience.Seed = log, int(f.audience), 1
	c := &f.Station.Controller
	c.Bitrate, c.Parity, c.HeartbeatRate, c.Audience = int64(f.bitrate), float64(f.parity), float64(f.heartbeatRate), int(f.audience)
	c.Shards = &f.shards
	if err := cmp.Or(f.place(), f.readChannels()); err != nil {
		return config, err
	}
	if c.Agents, err = images.AgentsForAir(cmd.Context(), f.agents, log); err != nil {
		return config, cliutil.Usagef("--agent: %w", err)
	} else if len(c.Agents) == 0 {
		log.Warn().Msg("there is no pna beside oddci, so no agent goes on air and only boxes that have one can join: give --agent")
	}
	if len(f.To)+len(f.channels) == 0 && f.audience == 0 {
		log.Warn().Msg("the stream goes nowhere: give --to ADDRESS, or --audience N for emulated boxes")
	}
	return f.Config, nil
}

func (f *flags) check(cmd *cobra.Command) error {
	if err := controller.CheckBitrate(int64(f.bitrate)); err != nil {
		return cliutil.Usagef("--bitrate: %w", err)
	}
	for name, needs := range map[string]string{"program": "from", "ait": "from", "pid": "from", "nats-websocket": "nats", "hbbtv-words": "hbbtv"} {
		if cmd.Flags().Changed(name) && !cmd.Flags().Changed(needs) {
			return cliutil.Usagef("--%s applies only with --%s", name, needs)
		}
	}
	switch {
	case f.heartbeatRate == 0:
		return cliutil.Usagef("--heartbeat-rate is 0: give at least 1")
	case f.audience > emulator.MaxSize:
		return cliutil.Usagef("--audience is %d: one process emulates at most %d", f.audience, emulator.MaxSize)
	}
	return nil
}

func (f *flags) readChannels() error {
	c := &f.Station.Controller
	for _, text := range f.channels {
		fields := strings.SplitN(text, ",", 3)
		if len(fields) < 3 {
			return cliutil.Usagef("--channel needs a name, a rate and an address, such as north,500k,udp://239.1.1.2:1234")
		}
		var rate units.Count
		if err := rate.Set(strings.TrimSpace(fields[1])); err != nil {
			return cliutil.Usagef("--channel: its rate: %w", err)
		}
		c.Channels = append(c.Channels, controller.Channel{Name: strings.TrimSpace(fields[0]), Bitrate: int64(rate)})
		f.Channels = append(f.Channels, strings.TrimSpace(fields[2]))
	}
	if err := controller.CheckChannels(c.Channels); err != nil {
		return cliutil.Usagef("--channel: %w", err)
	}
	return nil
}

// place reads where the carousel goes inside a multiplex. A station's own stream has the same
// tag and id, which no inserter can change, so that it fits as a feed.
func (f *flags) place() error {
	pid, err := playout.ParseNumber(f.pid, uint64(tsmux.FirstFreePID), uint64(tsmux.PIDNull-3))
	if err != nil {
		return cliutil.Usagef("--pid: %w", err)
	}
	tag, err := playout.ParseNumber(f.tag, 1, 0xFE)
	if err != nil {
		return cliutil.Usagef("--component-tag: %w", err)
	}
	id, err := playout.ParseNumber(f.id, 1, math.MaxUint32)
	if err != nil {
		return cliutil.Usagef("--carousel-id: %w", err)
	}
	c := &f.Station.Controller
	c.ComponentTag, c.CarouselID = uint8(tag), uint32(id)
	if f.From != "" {
		c.PID = tsmux.PID(pid)
	}
	policy, known := map[string]tsmux.AITPolicy{"": tsmux.AITRefuse, "merge": tsmux.AITMerge, "replace": tsmux.AITReplace}[strings.ToLower(f.ait)]
	f.AIT = policy
	if !known {
		return cliutil.Usagef("--ait is %q: give merge or replace", f.ait)
	}
	return nil
}
