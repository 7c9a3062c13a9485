package tsio

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

const wantedType = 0x7F00

// channel describes a multiplex. Program n has its PMT on PID 100n, and on the next PIDs video, an HbbTV
// carousel and its AIT. One program also has the wanted carousel, its parity and its AIT.
type channel struct {
	id               uint16
	programs, wanted int
	unsignalled      bool // the PMT does not give the wanted AIT's type
	noAIT            bool
}

// needed returns the PIDs that a tuner should end up with.
func (c channel) needed() []tsmux.PID {
	pmt := tsmux.PID(100 * c.wanted)
	return []tsmux.PID{0, pmt, pmt + 4, pmt + 5, pmt + 6}
}

func (c channel) components(n int) []tsmux.Component {
	pid := tsmux.PID(100 * n)
	carousel := func(pid tsmux.PID, tag uint8, id uint16) tsmux.Component {
		return tsmux.Component{Type: tsmux.StreamTypeCarousel, PID: pid, Descriptors: tsmux.Descriptors{
			{Tag: tsmux.TagStreamIdentifier, Data: []byte{tag}}, {Tag: tsmux.TagDataBroadcastID, Data: field.Writer{}.U16(id)},
		}}
	}
	private := func(pid tsmux.PID, tag uint8, data ...byte) tsmux.Component {
		return tsmux.Component{Type: tsmux.StreamTypeAIT, PID: pid, Descriptors: tsmux.Descriptors{{Tag: tag, Data: data}}}
	}
	list := []tsmux.Component{{Type: 0x1B, PID: pid + 1}, carousel(pid+2, 1, 0x0123), private(pid+3, tsmux.TagApplicationSignalling, 0x80, 0x10, 0xE0)}
	if n != c.wanted {
		return list
	}
	list = append(list, carousel(pid+4, 2, 0x0007), private(pid+5, tagRegistration, []byte("RSOC")...))
	switch {
	case c.noAIT:
		return list
	case c.unsignalled:
		return append(list, private(pid+6, tsmux.TagStreamIdentifier, 9))
	}
	return append(list, private(pid+6, tsmux.TagApplicationSignalling, 0xFF, 0x00, 0xE0))
}

func (c channel) mux() *tsmux.Mux {
	var streams []tsmux.Stream
	add := func(pid tsmux.PID, sections ...tsmux.Section) {
		streams = append(streams, tsmux.Stream{PID: pid, Table: tsmux.NewTable(100*time.Millisecond, sections...)})
	}
	ait := tsmux.AIT{Type: wantedType, Applications: []tsmux.Application{{
		OrgID: 1, ID: 1, Control: 1, Descriptors: tsmux.Descriptors{{Tag: tsmux.TagTransportProtocol, Data: []byte{0, 1, 1, 0x7F, 2}}},
	}}}
	pat := tsmux.PAT{TransportStreamID: c.id}
	for n := 1; n <= c.programs; n++ {
		pmt := tsmux.PMT{Program: uint16(n), PCRPID: tsmux.PIDNull, Components: c.components(n)}
		pat.Programs = append(pat.Programs, tsmux.Program{Number: pmt.Program, PID: tsmux.PID(100 * n)})
		add(tsmux.PID(100*n), testenv.Must(pmt.Sections())...)
		for _, component := range pmt.Components {
			if component.PID%100 == 6 {
				add(component.PID, testenv.Must(ait.Sections())...)
			} else {
				add(component.PID, tsmux.AppendSection(nil, tsmux.SectionHeader{TableID: 0x90}))
			}
		}
	}
	add(tsmux.PIDPAT, testenv.Must(pat.Sections())...)
	return testenv.Must(tsmux.NewMux(tsmux.MuxConfig{Streams: streams}))
}

// filtered returns the next 100 ms of a multiplex, with only some PIDs.
func filtered(mux *tsmux.Mux, pids []tsmux.PID) (stream []byte) {
	var p tsmux.Packet
	for end := mux.Now() + 100*time.Millisecond; mux.Now() < end; {
		mux.Next(&p)
		if slices.Contains(pids, p.PID()) || slices.Contains(pids, allPIDs) {
			stream = append(stream, p[:]...)
		}
	}
	return stream
}

// sharedLog is a log that a test reads while an input writes it.
type sharedLog struct {
	mutex sync.Mutex
	text  bytes.Buffer
}

func (l *sharedLog) Write(b []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(b)
}

func (l *sharedLog) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}
