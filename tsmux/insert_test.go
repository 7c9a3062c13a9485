package tsmux_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const (
	dataPID tsmux.PID = 0x500
	aitPID  tsmux.PID = 0x501
)

func aitOf(appType uint16, version uint8, ids ...uint16) []tsmux.Section {
	ait := tsmux.AIT{Type: appType, Version: version}
	for _, id := range ids {
		ait.Applications = append(ait.Applications, tsmux.Application{OrgID: 1, ID: id, Control: tsmux.ControlPresent})
	}
	return testenv.Must(ait.Sections())
}

func aitComponent(pid tsmux.PID, appType, version uint8) tsmux.Component {
	return tsmux.Component{Type: tsmux.StreamTypeAIT, PID: pid, Descriptors: tsmux.Descriptors{
		{Tag: tsmux.TagApplicationSignalling, Data: []byte{0x80, appType, 0xE0 | version}},
	}}
}

// plan adds data at a rate, and an HbbTV application with the given id.
func plan(rate int64, appID uint16) func(*tsmux.Host) (tsmux.Addition, error) {
	return func(host *tsmux.Host) (tsmux.Addition, error) {
		data := host.FreePID(dataPID)
		ait, exists := host.ExistingAIT(tsmux.AppTypeHbbTV)
		if !exists {
			ait = host.FreePID(aitPID)
		}
		tag := tsmux.Descriptor{Tag: tsmux.TagStreamIdentifier, Data: []byte{host.FreeTag(1)}}
		return tsmux.Addition{
			Components: []tsmux.Component{{Type: tsmux.StreamTypeCarousel, PID: data, Descriptors: tsmux.Descriptors{tag}}, aitComponent(ait, tsmux.AppTypeHbbTV, 0)},
			Streams:    []tsmux.Stream{endless(data, rate), {PID: ait, Table: tsmux.NewTable(tsmux.AITInterval, aitOf(tsmux.AppTypeHbbTV, 0, appID)...)}},
		}, nil
	}
}

// insert adds 300 kbit/s unless config has a plan.
func insert(input []byte, config tsmux.InsertConfig) (output []byte, warnings string, err error) {
	if config.Plan == nil {
		config.Plan = plan(300_000, 99)
	}
	config.Warn = func(message string) { warnings += message + "\n" }
	inserter, err := tsmux.NewInserter(bytes.NewReader(input), config)
	if err == nil {
		output, err = io.ReadAll(inserter)
	}
	return output, warnings, err
}

// insertCleanly also checks that only nulls and the given PIDs changed, and that the result conforms.
func insertCleanly(t *testing.T, input []byte, config tsmux.InsertConfig, edited ...tsmux.PID) (output []byte, warnings string) {
	t.Helper()
	output, warnings, err := insert(input, config)
	if err != nil || len(output) != len(input) {
		t.Fatalf("%d bytes became %d: %v", len(input), len(output), err)
	}
	after := packetsOf(output)
	for i, p := range packetsOf(input) {
		if *p != *after[i] && p.PID() != tsmux.PIDNull && p.PID() != pmtPID && !slices.Contains(edited, p.PID()) {
			t.Fatalf("packet %d of PID %v changed", i, p.PID())
		}
	}
	conforms(t, output)
	return output, warnings
}

// pmtsOf returns each new PMT of program 1.
func pmtsOf(stream []byte, pid tsmux.PID) (pmts []tsmux.PMT) {
	for _, s := range sectionsOf(stream, pid) {
		if pmt, err := tsmux.ParsePMT(s); err == nil && pmt.Program == 1 && (pmts == nil || !cmp.Equal(pmt, pmts[len(pmts)-1])) {
			pmts = append(pmts, pmt)
		}
	}
	return pmts
}

func longestRun(stream []byte, pid tsmux.PID) (longest int) {
	run := 0
	for _, p := range packetsOf(stream) {
		if run++; p.PID() != pid {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// occupy turns the null packets of a stretch of time into another PID's.
func occupy(stream []byte, pid tsmux.PID, busy func(time.Duration) bool) {
	var counter uint8
	for i, p := range packetsOf(stream) {
		if p.PID() == tsmux.PIDNull && busy(time.Duration(i)*tsmux.PacketBits*time.Second/tvRate) {
			p[1], p[2] = byte(pid>>8), byte(pid)
			p.SetCounter(counter)
			counter++
		}
	}
}

func TestInsertKeepsThePMTAndMeetsItsRate(t *testing.T) {
	// Paddings on both sides of where the PMT, before or after, needs a further packet.
	for _, padding := range []int{0, 125, 130, 148, 149, 255} {
		pmt := tvPMT()
		pmt.Descriptors = append(pmt.Descriptors, tsmux.Descriptor{Tag: 0xAC, Data: make([]byte, padding)})
		input := record(newChannel(pmt).Mux, 3*time.Second)
		output, warnings := insertCleanly(t, input, tsmux.InsertConfig{})
		pmt.Version++
		pmt.Components = append(pmt.Components,
			tsmux.Component{Type: tsmux.StreamTypeCarousel, PID: dataPID, Descriptors: tsmux.Descriptors{{Tag: tsmux.TagStreamIdentifier, Data: []byte{2}}}},
			aitComponent(aitPID, tsmux.AppTypeHbbTV, 0))
		if diff := cmp.Diff([]tsmux.PMT{pmt}, pmtsOf(output, pmtPID)); diff != "" || warnings != "" {
			t.Errorf("padding %d: %s%s", padding, warnings, diff)
		}
		if before, after := len(sectionsOf(input, pmtPID)), len(sectionsOf(output, pmtPID)); after < before || after > before+1 {
			t.Errorf("padding %d: %d PMTs became %d", padding, before, after)
		}
		if rate := insertedBits(output) / 3; rate < 292_000 || rate > 301_000 {
			t.Errorf("padding %d: %d bit/s inserted", padding, rate)
		}
	}
}

func TestInsertSpreadsOverBurstsOfNulls(t *testing.T) {
	input := record(newChannel(tvPMT()).Mux, 6*time.Second)
	occupy(input, 0x300, func(at time.Duration) bool { return at%(500*time.Millisecond) > 300*time.Millisecond })
	output, warnings := insertCleanly(t, input, tsmux.InsertConfig{})
	if rate := insertedBits(output) / 6; rate < 285_000 || warnings != "" || longestRun(output, dataPID) > 2 {
		t.Errorf("%d bit/s in runs of %d: %s", rate, longestRun(output, dataPID), warnings)
	}
}

func TestAShortageOnAirOnlyWarns(t *testing.T) {
	pmt := tvPMT()
	pmt.Descriptors[0].Data = make([]byte, 140) // grows into a second packet
	input := record(newChannel(pmt).Mux, 10*time.Second)
	occupy(input, 0x300, func(at time.Duration) bool { return at > 2*time.Second && at < 5*time.Second })
	output, warnings := insertCleanly(t, input, tsmux.InsertConfig{})
	if strings.Count(warnings, "too few null packets") != 1 || !strings.Contains(warnings, "enough null packets again") {
		t.Errorf("warnings: %s", warnings)
	}
	const second = tvRate / tsmux.PacketBits * tsmux.PacketSize
	if rate := insertedBits(output[5*second : 6*second]); rate < 290_000 || rate > 310_000 {
		t.Errorf("%d bit/s in the second after the shortage", rate)
	}
}

func TestAThinStreamDoesNotWaitBehindABacklog(t *testing.T) {
	input := record(newChannel(tvPMT()).Mux, 4*time.Second)
	occupy(input, 0x300, func(at time.Duration) bool { return at > 2*time.Second && at < 2500*time.Millisecond })
	var asked time.Duration
	events := tsmux.SectionFunc(func(now time.Duration) tsmux.Section {
		if asked == 0 && now > 2100*time.Millisecond {
			asked = now
		}
		return nil
	})
	insertCleanly(t, input, tsmux.InsertConfig{Plan: func(*tsmux.Host) (tsmux.Addition, error) {
		return tsmux.Addition{Streams: []tsmux.Stream{endless(dataPID, 900_000), {PID: 0x502, Rate: 20_000, Source: events}}}, nil
	}})
	if asked < 2500*time.Millisecond || asked > 2505*time.Millisecond {
		t.Errorf("the nulls are back at 2.5s, and the thin stream's turn came at %v", asked)
	}
}

func TestInsertFollowsTheInput(t *testing.T) {
	const movedPMT tsmux.PID = 0x150
	pmt, moved := tvPMT(), tsmux.NewTable(tsmux.PMTInterval)
	audio := endless(dataPID, 50_000)
	steady := audio.Source
	audio.Source = tsmux.SectionFunc(func(now time.Duration) tsmux.Section {
		if now < 2200*time.Millisecond {
			return nil
		}
		return steady.NextSection(now)
	})
	c := newChannel(pmt, audio, tsmux.Stream{PID: movedPMT, Table: moved})
	input := record(c.Mux, 2*time.Second)
	pmt.Version, pmt.Components = 8, append(pmt.Components, tsmux.Component{Type: 0x03, PID: dataPID})
	c.pmt.Set(testenv.Must(pmt.Sections())...)
	input = append(input, record(c.Mux, 3*time.Second)...)
	c.pat.Set(testenv.Must(tsmux.PAT{Version: 1, Programs: []tsmux.Program{{Number: 1, PID: movedPMT}}}.Sections())...)
	c.pmt.Set()
	moved.Set(testenv.Must(pmt.Sections())...)
	input = append(input, record(c.Mux, 4*time.Second)...)

	output, warnings, err := insert(input, tsmux.InsertConfig{})
	pmts := pmtsOf(output, pmtPID)
	if err != nil || len(pmts) != 2 || pmts[0].Version != 8 || pmts[1].Version != 9 || pmts[1].Components[1].PID != dataPID {
		t.Fatalf("%v: PMTs %+v", err, pmts)
	}
	if now := pmts[1].Components[2].PID; now == dataPID || len(sectionsOf(output, now)) < 10 || !strings.Contains(warnings, "moves to "+now.String()) {
		t.Errorf("the carousel is on %v: %s", now, warnings)
	}
	if diff := cmp.Diff(pmts[1:], pmtsOf(output, movedPMT)); diff != "" {
		t.Errorf("the moved PMT: %s", diff)
	}
}

func TestInsertSharesThePMTsPID(t *testing.T) {
	pmt, other := tvPMT(), tvPMT()
	pmt.PCRPID, other.Program = pmtPID, 2
	c := newChannel(pmt)
	private := tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0xC0}, make([]byte, 300))
	c.pmt.Set(private, testenv.Must(pmt.Sections())[0], testenv.Must(other.Sections())[0])
	input := record(c.Mux, 2*time.Second)
	output, _ := insertCleanly(t, input, tsmux.InsertConfig{})
	after := packetsOf(output)
	for i, p := range packetsOf(input) {
		if want, ok := p.PCR(); ok {
			if got, _ := after[i].PCR(); got != want || after[i].PID() != pmtPID {
				t.Fatalf("the PCR of packet %d moved", i)
			}
		}
	}
	for _, want := range []tsmux.Section{private, testenv.Must(other.Sections())[0]} {
		kept := slices.DeleteFunc(sectionsOf(output, pmtPID), func(s tsmux.Section) bool { return !bytes.Equal(s, want) })
		if len(kept) < 19 {
			t.Errorf("table 0x%02X went out %d times", want.TableID(), len(kept))
		}
	}
}

func TestLiveInsertionHoldsNothingBack(t *testing.T) {
	input := record(newChannel(tvPMT()).Mux, 3*time.Second)
	output, _ := insertCleanly(t, input, tsmux.InsertConfig{Live: true})
	if pmts := pmtsOf(output, pmtPID); len(pmts) != 2 || !bytes.Equal(input[:len(input)/4], output[:len(input)/4]) {
		t.Errorf("PMTs %+v", pmts)
	}
	if rate := insertedBits(output) / 2; rate < 280_000 || rate > 301_000 {
		t.Errorf("%d bit/s inserted", rate)
	}
}

func TestInsertKeepsTrailersAndLayers(t *testing.T) {
	plain := record(newChannel(tvPMT()).Mux, 2*time.Second)
	input := reframe(plain, 204, func(i int, p *tsmux.Packet, b []byte) {
		if b[1], b[15] = 0x20, byte(i); p.PID() == tsmux.PIDNull {
			b[1] = byte(i % 3 << 4)
		}
	})
	for asked, want := range map[tsmux.Layer]byte{0: 0x20, tsmux.LayerA: 0x10} {
		output, _, err := insert(input, tsmux.InsertConfig{Layer: asked, Plan: plan(100_000, 1)})
		if err != nil || len(output) != len(input) {
			t.Fatal(len(output), err)
		}
		inserted := 0
		for at := 0; at < len(input); at += 204 {
			before, after := input[at:at+204], output[at:at+204]
			ours := (*tsmux.Packet)(before).PID() != (*tsmux.Packet)(after).PID()
			if !bytes.Equal(before[188:], after[188:]) || ours && before[189] != want {
				t.Fatalf("layer %v: packet %d has trailer %X, and had %X", asked, at/204, after[188:], before[188:])
			} else if ours {
				inserted++
			}
		}
		if inserted < 130 {
			t.Errorf("layer %v: %d packets inserted", asked, inserted)
		}
	}
	if _, _, err := insert(input, tsmux.InsertConfig{Layer: tsmux.LayerC}); !strings.Contains(err.Error(), " 0 bit/s are available") {
		t.Errorf("an empty layer: %v", err)
	}
}

func TestDamagedPacketsKeepTheirPlace(t *testing.T) {
	input := record(newChannel(tvPMT()).Mux, 2*time.Second)
	for i, p := range packetsOf(input) {
		switch i % 100 {
		case 50:
			p[0] = 0
		case 70:
			p[1] |= 0x80
		}
	}
	output, _, err := insert(input[:2600*tsmux.PacketSize], tsmux.InsertConfig{})
	if err != nil || len(output) != 2600*tsmux.PacketSize {
		t.Fatal(len(output), err)
	}
	for i, p := range packetsOf(output) {
		if (i%100 == 50 || i%100 == 70) && *p != *packetsOf(input)[i] {
			t.Errorf("packet %d changed", i)
		}
	}
}

func TestInsertRefusals(t *testing.T) {
	input := record(newChannel(tvPMT()).Mux, 2*time.Second)
	_, _, err := insert(input, tsmux.InsertConfig{Plan: plan(1_500_000, 1)})
	if short, ok := errors.AsType[*tsmux.RateError](err); !ok || short.Needed != 1_503_008 || short.Available/10_000 != 101 {
		t.Errorf("too few nulls: %v", err)
	}
	clockless := tvPMT()
	clockless.PCRPID = tsmux.PIDNull
	adding := func(a tsmux.Addition) tsmux.InsertConfig {
		return tsmux.InsertConfig{Plan: func(*tsmux.Host) (tsmux.Addition, error) { return a, nil }}
	}
	for want, c := range map[string]struct {
		input  []byte
		config tsmux.InsertConfig
	}{
		"no transport stream packets": {input: []byte("not a stream")},
		"no PAT":                      {input: record(testenv.Must(tsmux.NewMux(tsmux.MuxConfig{PCRPID: 0x100})), time.Second)},
		"no PCR":                      {input: record(newChannel(clockless).Mux, time.Second)},
		"its programs are [1]":        {input, tsmux.InsertConfig{Program: 2}},
		"188-byte packets":            {input, tsmux.InsertConfig{Layer: tsmux.LayerA}},
		"cannot be remultiplexed":     {input, tsmux.InsertConfig{Layer: tsmux.LayerA, MuxRate: 3e6}},
		"PID 0x0101 is taken":         {input, adding(tsmux.Addition{Streams: []tsmux.Stream{endless(videoPID, 1000)}})},
		"uses component tag 1":        {input, adding(tsmux.Addition{Components: tvPMT().Components})},
	} {
		if _, _, err := insert(c.input, c.config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestASharedCarouselIDIsRefusedAtFirstAndWarnsLater(t *testing.T) {
	var warnings []string
	carousel := tsmux.Component{Type: tsmux.StreamTypeCarousel, Descriptors: tsmux.Descriptors{{Tag: tsmux.TagCarouselIdentifier, Data: []byte{0, 0, 0, 1, 0}}}}
	config := tsmux.InsertConfig{
		Warn: func(message string) { warnings = append(warnings, message) },
		Plan: func(host *tsmux.Host) (tsmux.Addition, error) {
			carousel.PID = host.FreePID(0x700)
			return tsmux.Addition{Components: []tsmux.Component{carousel}}, nil
		},
	}
	later := tvPMT()
	later.Version, later.Components = 8, append(later.Components, carousel)
	later.Components[1].PID = 0x200
	tv := newChannel(tvPMT())
	before := record(tv.Mux, 2*time.Second)
	tv.pmt.Set(testenv.Must(later.Sections())...)
	after := record(tv.Mux, 4*time.Second)

	testenv.Must(io.Copy(io.Discard, testenv.Must(tsmux.NewInserter(bytes.NewReader(slices.Concat(before, after)), config))))
	if len(warnings) != 1 || !strings.Contains(warnings[0], "another carousel with id 1") {
		t.Errorf("warnings: %q", warnings)
	}
	if _, err := tsmux.NewInserter(bytes.NewReader(after), config); err == nil || !strings.Contains(err.Error(), "carousel with id 1: 2 is free") {
		t.Errorf("at the start: %v", err)
	}
}
