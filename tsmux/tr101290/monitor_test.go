package tr101290_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

const (
	pmtPID, clockPID, videoPID tsmux.PID = 0x100, 0x101, 0x102
	second                               = 1000 // packets
)

type packets = []tsmux.Packet

// flawless returns seven seconds of a program, with a PTS every 40 ms.
func flawless(t *testing.T) packets {
	pat, _ := tsmux.PAT{Programs: []tsmux.Program{{Number: 1, PID: pmtPID}}}.Sections()
	pmt, _ := tsmux.PMT{Program: 1, PCRPID: clockPID, Components: []tsmux.Component{{Type: 2, PID: videoPID}}}.Sections()
	// The pointer byte ahead of this completes a PES start code.
	pes := tsmux.Section{0, 1, 0xE0, 0, 0, 0x80, 0x80, 5, 0x21, 0, 1, 0, 1}
	mux, err := tsmux.NewMux(tsmux.MuxConfig{Rate: second * tsmux.PacketBits, PCRPID: clockPID, Streams: []tsmux.Stream{
		{PID: tsmux.PIDPAT, Table: tsmux.NewTable(tsmux.PATInterval, pat...)},
		{PID: pmtPID, Table: tsmux.NewTable(tsmux.PMTInterval, pmt...)},
		{PID: videoPID, Table: tsmux.NewTable(40*time.Millisecond, pes)},
	}})
	if err != nil {
		t.Fatal(err)
	}
	stream := make(packets, 7*second)
	for i := range stream {
		mux.Next(&stream[i])
	}
	return stream
}

// during applies a change to the packets of a PID between two packet numbers.
func during(from, to int, pid tsmux.PID, change func(*tsmux.Packet)) func(packets) packets {
	return func(stream packets) packets {
		for i := from; i < to; i++ {
			if stream[i].PID() == pid {
				change(&stream[i])
			}
		}
		return stream
	}
}

// silence removes a PID for a while, without a trace in its counter.
func silence(from, to int, pid tsmux.PID) func(packets) packets {
	return func(stream packets) packets {
		var counter uint8
		return during(0, len(stream), pid, func(p *tsmux.Packet) {
			if p.SetCounter(counter); p.HasPayload() {
				counter++
			}
		})(during(from, to, pid, (*tsmux.Packet).SetNull)(stream))
	}
}

func shiftPCR(ticks tsmux.PCR) func(*tsmux.Packet) {
	return func(p *tsmux.Packet) {
		pcr, _ := p.PCR()
		p.SetPCR(pcr + ticks)
	}
}

func TestEachFaultFailsItsOwnCheck(t *testing.T) {
	jump := during(3000, 7000, clockPID, shiftPCR(tsmux.PCRHz/2))
	for name, c := range map[string]struct {
		change func(packets) packets
		// The first check named also has its measurement compared, within 5%.
		fails    []string
		measured float64
	}{
		"none":               {func(s packets) packets { return s }, nil, 0},
		"two bad sync bytes": {during(3010, 3012, tsmux.PIDNull, func(p *tsmux.Packet) { p[0] = 0 }), []string{"1.1", "1.2", "2.4"}, 1},
		"one bad sync byte":  {during(3010, 3011, tsmux.PIDNull, func(p *tsmux.Packet) { p[0] = 0 }), []string{"1.2", "2.4"}, 1},
		"late PAT":           {silence(1050, 1650, tsmux.PIDPAT), []string{"1.3"}, 700},
		"PAT stops":          {silence(5050, 7000, tsmux.PIDPAT), []string{"1.3"}, 2000},
		"lost packet":        {during(3000, 3040, videoPID, (*tsmux.Packet).SetNull), []string{"1.4"}, 1},
		"late PMT":           {silence(1050, 1650, pmtPID), []string{"1.5"}, 700},
		"silent PID":         {silence(1000, 7000, videoPID), []string{"1.6"}, 6000},
		"error bit":          {during(3010, 3011, tsmux.PIDNull, func(p *tsmux.Packet) { p[1] |= 0x80 }), []string{"2.1"}, 1},
		"corrupt PMT":        {during(3000, 3100, pmtPID, func(p *tsmux.Packet) { p[14] ^= 1 }), []string{"2.2"}, 1},
		"late PCR":           {silence(3000, 3150, clockPID), []string{"2.3a", "2.3b"}, 180},
		"PCR jumps":          {jump, []string{"2.3b"}, 530},
		"announced PCR jump": {func(s packets) packets {
			return during(3000, 3030, clockPID, func(p *tsmux.Packet) { p[5] |= 0x80 })(jump(s))
		}, nil, 0},
		"PCR off by 1000 ns": {during(3000, 3030, clockPID, shiftPCR(27)), []string{"2.4"}, 1000},
		"PCR off by 400 ns":  {during(3000, 3030, clockPID, shiftPCR(11)), nil, 0},
		"late PTS":           {silence(3000, 4000, videoPID), []string{"2.5"}, 1040},
		"scrambled, no CAT":  {during(3000, 3080, videoPID, func(p *tsmux.Packet) { p[3] |= 0x80 }), []string{"2.6"}, 2},
		"variable rate": {func(s packets) packets {
			return slices.DeleteFunc(s, func(p tsmux.Packet) bool { return p.PID() == tsmux.PIDNull })
		}, nil, 0},
	} {
		var input []byte
		for _, p := range c.change(flawless(t)) {
			input = append(input, p[:]...)
		}
		monitor, replay := tr101290.NewMonitor(nil), tsmux.NewReplay(bytes.NewReader(input), tsmux.ReplayConfig{})
		for p, err := replay.Next(); err == nil; p, err = replay.Next() {
			monitor.Feed(p, replay.Now())
		}
		var fails []string
		for _, check := range monitor.Checks(replay.Stats()) {
			if check.Status == tr101290.Unchecked && name == "none" {
				t.Errorf("a flawless stream leaves %+v", check)
			}
			if check.Status != tr101290.Fail {
				continue
			}
			if fails = append(fails, check.ID); len(fails) == 1 && (check.Measured < c.measured*0.95 || check.Measured > c.measured*1.05) {
				t.Errorf("%s: want about %v: %+v", name, c.measured, check)
			}
		}
		if !slices.Equal(fails, c.fails) {
			t.Errorf("%s fails %v, want %v", name, fails, c.fails)
		}
	}
}
