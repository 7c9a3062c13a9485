package carousel_test

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// script joins sections, each after the low byte of its PID and its length, so
// that mutations need not get past a CRC.
func script(pid tsmux.PID, list sections) (w field.Writer) {
	for _, section := range list {
		w = w.U8(uint8(pid)).Bytes16(section)
	}
	return w
}

func FuzzReceiver(f *testing.F) {
	next := oneFile("b", "new")
	next[0].Version = 1
	f.Add([]byte(script(0, slices.Concat(cycle(oneFile("a", "old")...), cycle(next...)))), uint8(0))
	f.Add([]byte(script(0, slices.Concat(dii(5, 0, next...), blocks(5, next...), sections{dsmcc.Event{ID: 1}.Append(nil)}))), uint8(1))
	config := carousel.Config{Parity: 1, Events: true, Applications: []carousel.Application{{Entry: "a"}}}
	var recorded field.Writer
	newStation(f, config, carousel.File{Path: "a", Data: []byte("hi"), Alone: true}, eventObject).
		play(30*time.Millisecond, tsmux.NewDemux(func(pid tsmux.PID, section tsmux.Section) {
			recorded = append(recorded, script(pid, sections{section})...)
		}))
	f.Add([]byte(recorded), uint8(2))

	f.Fuzz(func(t *testing.T, data []byte, mode uint8) {
		config := carousel.ReceiverConfig{MaxSize: 1 << 20, OnAIT: func(tsmux.AIT) {}, OnEvent: func(carousel.Event) {}}
		if mode&1 != 0 {
			config.Holding = "a"
		}
		if mode&2 != 0 {
			config.Reread, config.Spare = only("a"), 2000
		}
		v := newViewer(config)
		for r := field.NewReader(data); r.Len() > 0; {
			if pid, section := 0x100+tsmux.PID(r.U8()), r.Bytes16(); len(section) >= tsmux.SectionOverhead && len(section) <= tsmux.MaxSectionSize {
				v.FeedSection(pid, section)
			}
			if mode&4 != 0 {
				v.Reacquire("a")
			}
		}
		v.End()
		v.Listing()
		for name := range v.deliveries {
			if name != path.Clean(name) || path.IsAbs(name) || strings.HasPrefix(name+"/", "../") {
				t.Errorf("delivered %q", name)
			}
		}
	})
}

func FuzzState(f *testing.F) {
	testenv.Must(carousel.NewSender(carousel.Config{Save: func(state []byte) error { f.Add(state); return nil }}, nil))
	f.Fuzz(func(t *testing.T, state []byte) {
		if _, err := carousel.NewSender(carousel.Config{State: state, NoCompression: true}, nil); err != nil && !strings.Contains(err.Error(), "saved carousel state") {
			t.Error(err)
		}
	})
}
