package tr101290_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/tsmux"
	"github.com/oddci/oddci/tsmux/tr101290"
)

// repeat puts a short section or PES start into the null packets of a stream, at an interval in packets.
func repeat(pid tsmux.PID, from, to, every int, section func(at int) tsmux.Section) func(packets) packets {
	return func(stream packets) packets {
		for at := from; at < to; at += every {
			free := at + slices.IndexFunc(stream[at:], func(p tsmux.Packet) bool { return p.PID() == tsmux.PIDNull })
			sent := section(free)
			tsmux.NewPacker(pid, tsmux.SectionFunc(func(time.Duration) (next tsmux.Section) {
				next, sent = sent, nil
				return next
			})).Pack(&stream[free], 0)
		}
		return silence(0, 0, pid)(stream)
	}
}

func table(id, number uint8) func(int) tsmux.Section {
	return func(int) tsmux.Section {
		return tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: id, Number: number, Last: 1}, make([]byte, 6))
	}
}

// decodeAfter gives every video PES packet a PTS so long after its arrival.
func decodeAfter(delay time.Duration) func(packets) packets {
	return func(stream packets) packets {
		for i := range stream {
			if p := &stream[i]; p.PID() == videoPID {
				t := (int64(i)*90 + delay.Milliseconds()*90) & (1<<33 - 1)
				copy(p.Payload()[9:], []byte{0x21 | byte(t>>29)&0x0E, byte(t >> 22), byte(t>>14) | 1, byte(t >> 7), byte(t<<1) | 1})
			}
		}
		return stream
	}
}

func failing(checks []tr101290.Check) (ids []string) {
	for _, c := range checks {
		if c.Status == tr101290.Fail {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func TestEachFaultFailsItsOwnThirdPriorityCheck(t *testing.T) {
	type changes = []func(packets) packets
	const end = 6900
	for name, c := range map[string]struct {
		changes changes
		fails   string
	}{
		"none": {changes{
			repeat(0x10, 0, end, 1000, table(0x40, 0)), repeat(0x11, 0, end, 1500, table(0x42, 0)),
			repeat(0x12, 0, end, 1000, table(0x4E, 0)), repeat(0x12, 500, end, 1000, table(0x4E, 1)),
		}, "[]"},
		"SDT on the NIT's PID": {changes{repeat(0x10, 0, 1, 1, table(0x42, 0))}, "[3.1a]"},
		"NIT too often":        {changes{repeat(0x10, 0, 100, 10, table(0x40, 0))}, "[3.1a]"},
		"BAT too often":        {changes{repeat(0x11, 0, 100, 10, table(0x4A, 0))}, "[3.2]"},
		"SDT stops":            {changes{repeat(0x11, 0, 3000, 1000, table(0x42, 0))}, "[3.5a]"},
		"SDT is slow":          {changes{repeat(0x11, 0, end, 2200, table(0x42, 0))}, "[3.5a]"},
		"following is slow":    {changes{repeat(0x12, 0, end, 1000, table(0x4E, 0)), repeat(0x12, 500, end, 3000, table(0x4E, 1))}, "[3.6a]"},
		"no following":         {changes{repeat(0x12, 0, end, 1000, table(0x4E, 0))}, "[3.6c]"},
		"SDT on the RST's PID": {changes{repeat(0x13, 0, 1, 1, table(0x42, 0))}, "[3.7]"},
		"SDT on the TDT's PID": {changes{repeat(0x14, 0, 1, 1, table(0x42, 0))}, "[3.8]"},
		"stray PID":            {changes{repeat(0x500, 1000, 2000, 100, table(0x80, 0))}, "[3.4]"},
		"stray for 400 ms":     {changes{repeat(0x500, 1000, 1400, 100, table(0x80, 0))}, "[]"},
		"late pictures":        {changes{decodeAfter(-20 * time.Millisecond)}, "[3.3]"},
		"early pictures":       {changes{decodeAfter(1100 * time.Millisecond)}, "[3.10]"},
		"a flood of CATs":      {changes{repeat(tsmux.PIDCAT, 1000, 2200, 1, table(tsmux.TableCAT, 0))}, "[3.3 3.9]"},
	} {
		stream := decodeAfter(300 * time.Millisecond)(flawless(t))
		for _, change := range c.changes {
			stream = change(stream)
		}
		monitor := tr101290.NewMonitor(nil)
		for i := range stream {
			monitor.Feed(&stream[i], time.Duration(i+1)*time.Millisecond)
		}
		if got := fmt.Sprint(failing(monitor.ThirdPriority(false))); got != c.fails {
			t.Errorf("%s fails %s, want %s", name, got, c.fails)
		}
	}
}

func TestRequiredTablesAreDueFromTheStart(t *testing.T) {
	monitor, p := tr101290.NewMonitor(nil), new(tsmux.Packet)
	p.SetNull()
	for _, c := range []struct {
		seconds time.Duration
		fails   string
	}{{1, "[]"}, {3, "[3.5a 3.6a]"}, {11, "[3.1a 3.5a 3.6a]"}, {31, "[3.1a 3.5a 3.6a 3.8]"}} {
		monitor.Feed(p, c.seconds*time.Second)
		if got := fmt.Sprint(failing(monitor.ThirdPriority(true)), failing(monitor.ThirdPriority(false))); got != c.fails+" []" {
			t.Errorf("after %d s: %s, want %s if required and else none", c.seconds, got, c.fails)
		}
	}
}

func TestAPeriodHasOnlyItsOwnFaults(t *testing.T) {
	stream := during(4100, 4140, videoPID, (*tsmux.Packet).SetNull)(silence(1050, 2700, pmtPID)(flawless(t)))
	monitor := tr101290.NewMonitor(nil)
	var got [][]string
	for i := range stream {
		monitor.Feed(&stream[i], time.Duration(i+1)*time.Millisecond)
		if i%second == second-1 {
			got = append(got, failing(monitor.Checks(tsmux.ReaderStats{})))
			monitor.StartPeriod()
		}
	}
	if want := "[[] [1.5] [1.5] [] [1.4] [] []]"; fmt.Sprint(got) != want {
		t.Errorf("the seconds fail %v, want %s", got, want)
	}
}
