package playout

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// writeTree makes a directory of name and content pairs.
func writeTree(dir string, pairs ...string) string {
	check(os.MkdirAll(dir, 0o777))
	for pair := range slices.Chunk(pairs, 2) {
		check(os.WriteFile(filepath.Join(dir, pair[0]), []byte(pair[1]), 0o666))
	}
	return dir
}

func packetsOf(stream []byte) (packets []*tsmux.Packet) {
	for b := range slices.Chunk(stream, tsmux.PacketSize) {
		packets = append(packets, (*tsmux.Packet)(b))
	}
	return packets
}

// states returns each whole state of a carousel in a stream, and its last listing.
func states(stream []byte, pid tsmux.PID) (history []string, _ carousel.Listing) {
	files := map[string]string{}
	receiver := carousel.NewReceiver(carousel.ReceiverConfig{
		PID:        pid,
		OnFile:     func(path string, data []byte) { files[path] = string(data) },
		OnRemove:   func(path string) { delete(files, path) },
		OnComplete: func() { history = append(history, fmt.Sprint(files)) },
	})
	for _, p := range packetsOf(stream) {
		receiver.Feed(p)
	}
	return slices.Compact(history), receiver.Listing()
}

// tablesOf returns the versions that each table had, by "PID/table id", and the last PMTs. No packet may be missing.
func tablesOf(t *testing.T, stream []byte) (versions map[string][]uint8, pmts map[uint16]tsmux.PMT) {
	t.Helper()
	versions, pmts = map[string][]uint8{}, map[uint16]tsmux.PMT{}
	demux := tsmux.NewDemux(func(pid tsmux.PID, s tsmux.Section) {
		if id := s.TableID(); id < 0x3B || id > 0x3D && id != 0x72 {
			key := fmt.Sprintf("%v/%02X", pid, id)
			versions[key] = slices.Compact(append(versions[key], s.Version()))
		}
		if pmt, err := tsmux.ParsePMT(s); err == nil {
			pmts[pmt.Program] = pmt
		}
	})
	demux.OnFault = func(pid tsmux.PID, fault tsmux.Fault) { t.Errorf("fault %d on PID %v", fault, pid) }
	for _, p := range packetsOf(stream) {
		demux.Feed(p)
	}
	return versions, pmts
}

func hbbtv(id uint16, carouselName string, programs ...uint16) Application {
	return Application{Application: carousel.Application{ID: id, Name: fmt.Sprint("App ", id)}, Profile: carousel.HbbTV, Carousel: carouselName, Programs: programs}
}

// hbbtvPlan is one application in a service of its own, written to a file.
func hbbtvPlan(t *testing.T, dir string) Plan {
	return Plan{
		To:           []string{filepath.Join(t.TempDir(), "out.ts")},
		Carousels:    []Carousel{{Name: "apps", Dir: dir, Config: carousel.Config{Bitrate: 100_000}}},
		Applications: []Application{hbbtv(1, "apps")},
	}
}

// run returns what a plan writes to its file.
func run(t *testing.T, plan Plan, options Options) ([]byte, error) {
	t.Helper()
	e, err := New(plan, options)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	err = e.Run(t.Context())
	stream, _ := os.ReadFile(plan.To[0]) // a refusal leaves none
	return stream, err
}

const (
	tvPrograms           = 4
	firstPMT   tsmux.PID = 0x100
	firstVideo tsmux.PID = 0x200
	theirAIT   tsmux.PID = 0x300
	theirData  tsmux.PID = 0x301
	fillerPID  tsmux.PID = 0x400
)

// television is a broadcaster's multiplex of four programs. The first has HbbTV of priority 2 with a carousel.
type television struct {
	*tsmux.Mux
	pmts   [tvPrograms]tsmux.PMT
	tables [tvPrograms]*tsmux.Table
	ait    *tsmux.Table
	// Until fullUntil there are no null packets.
	fullUntil     time.Duration
	fillerCounter uint8
	edit          func(*tsmux.Packet) (keep bool)
}

func newTelevision(rate, videoRate int64) *television {
	tv, pat := &television{ait: tsmux.NewTable(tsmux.AITInterval)}, tsmux.PAT{}
	var streams []tsmux.Stream
	picture := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x3C}, make([]byte, 1000))
	source := tsmux.SectionFunc(func(time.Duration) tsmux.Section { return picture })
	for i := range tsmux.PID(tvPrograms) {
		pat.Programs = append(pat.Programs, tsmux.Program{Number: uint16(i + 1), PID: firstPMT + i})
		tv.pmts[i] = tsmux.PMT{Program: uint16(i + 1), PCRPID: firstVideo, Components: []tsmux.Component{{Type: 0x80, PID: firstVideo + i}}}
		tv.tables[i] = tsmux.NewTable(tsmux.PMTInterval)
		streams = append(streams, tsmux.Stream{PID: firstPMT + i, Table: tv.tables[i]}, tsmux.Stream{PID: firstVideo + i, Rate: videoRate, Source: source})
	}
	theirs := testenv.Must(carousel.NewSender(carousel.Config{Profile: carousel.HbbTV, PID: theirData, Bitrate: 4000}, nil)).Addition()
	tv.pmts[0].Components = append(tv.pmts[0].Components, theirs.Components[0], carousel.AITComponent(theirAIT, tsmux.AIT{Type: tsmux.AppTypeHbbTV}))
	tv.setAIT(0)
	for i := range tvPrograms {
		tv.setPMT(i)
	}
	streams = append(streams, theirs.Streams[0], tsmux.Stream{PID: theirAIT, Table: tv.ait})
	streams = slices.Insert(streams, 0, tsmux.Stream{Table: tsmux.NewTable(tsmux.PATInterval, testenv.Must(pat.Sections())...)})
	tv.Mux = testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Rate: rate, PCRPID: firstVideo, Streams: streams}))
	return tv
}

func (tv *television) setPMT(i int) {
	tv.pmts[i].Version = (tv.pmts[i].Version + 1) % 32
	tv.tables[i].Set(testenv.Must(tv.pmts[i].Sections())...)
}

func (tv *television) setAIT(version uint8) {
	app := carousel.Application{OrgID: 9, Name: "Red button", Entry: fmt.Sprint(version, ".html"), Priority: new(uint8(2))}
	ait := tsmux.AIT{Type: tsmux.AppTypeHbbTV, Version: version % 32, Applications: []tsmux.Application{testenv.Must(carousel.HbbTV.Signal(app, 0x0B))}}
	tv.ait.Set(testenv.Must(ait.Sections())...)
}

// Read yields a datagram's worth.
func (tv *television) Read(b []byte) (n int, _ error) {
	for n+tsmux.PacketSize <= min(len(b), 7*tsmux.PacketSize) {
		p := (*tsmux.Packet)(b[n:])
		tv.Next(p)
		if p.PID() == tsmux.PIDNull && tv.Now() < tv.fullUntil {
			p[1], p[2] = byte(fillerPID>>8), byte(fillerPID&0xFF)
			p.SetCounter(tv.fillerCounter)
			tv.fillerCounter++
		}
		if tv.edit == nil || tv.edit(p) {
			n += tsmux.PacketSize
		}
	}
	return n, nil
}

// rig drives an engine in stream time, in place of its transmit loop and its supervisor's ticker.
type rig struct {
	*Engine
	stream io.Reader
	now    func() time.Duration
	input  bytes.Buffer // that has been read, and not yet compared
}

func newRig(tb testing.TB, plan Plan, input io.Reader, options Options) *rig {
	plan.To = nil
	if input != nil {
		plan.From = "udp://127.0.0.1:1234" // never opened
	}
	r := &rig{Engine: testenv.Must(New(plan, options))}
	tb.Cleanup(r.Close)
	if input == nil {
		check(r.start())
		r.stream, r.now = r.multiplex, r.multiplex.Now
		return r
	}
	r.liveInput.Store(true)
	inserter := testenv.Must(r.insertInto(io.TeeReader(input, &r.input), r.wanted.plan, true))
	r.stream, r.now = inserter, inserter.Now
	return r
}

// play calls take with each part of the output for a time.
func (r *rig) play(d time.Duration, take func([]byte)) {
	buffer := make([]byte, 7*tsmux.PacketSize)
	for end := r.now() + d; r.now() < end; {
		for tick := min(end, r.now()+time.Second); r.now() < tick; {
			take(buffer[:testenv.Must(r.stream.Read(buffer))])
		}
		r.reconcile()
	}
}

func (r *rig) record(d time.Duration) (stream []byte) {
	r.play(d, func(b []byte) { stream = append(stream, b...) })
	return stream
}

func (r *rig) apply(plan Plan) error {
	plan.From, plan.To = r.wanted.plan.From, nil
	return r.Apply(plan)
}

func (r *rig) alarmNames() (names []string) {
	for _, alarm := range r.Status().Alarms {
		names = append(names, alarm.Name)
	}
	return names
}

// checkUntouched fails if the output differs from the input in any packet that is not ours to change.
func (r *rig) checkUntouched(tb testing.TB, output []byte) {
	for b := range slices.Chunk(output, tsmux.PacketSize) {
		was := (*tsmux.Packet)(r.input.Next(tsmux.PacketSize))
		pid := was.PID()
		if ours := pid == tsmux.PIDNull || pid == theirAIT || pid >= firstPMT && pid < firstPMT+tvPrograms; !ours && *was != tsmux.Packet(b) {
			tb.Fatalf("at %v, a packet of PID %v has changed", r.now(), pid)
		}
	}
}
