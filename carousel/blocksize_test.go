package carousel_test

import (
	"bytes"
	"encoding/hex"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// eachMessage returns a viewer of a stream's download messages.
func eachMessage(handle func(tsmux.Section, dsmcc.Message)) *tsmux.Demux {
	return tsmux.NewDemux(func(_ tsmux.PID, section tsmux.Section) {
		section = bytes.Clone(section)
		if message, ok := dsmcc.ParseMessage(section); ok {
			handle(section, message)
		}
	})
}

func TestBlockSizes(t *testing.T) {
	small := carousel.File{Path: "small", Data: noise(1, 9000)}
	// It is compressed to more than a megabyte, and so lies in two chunks.
	text := carousel.File{Path: "text", Data: []byte(hex.EncodeToString(noise(2, 1_100_000)))}
	large := carousel.File{Path: "large", Data: noise(3, 64*dsmcc.MaxBlocks)}
	for name, c := range map[string]struct {
		config carousel.Config
		beside carousel.File
		want   []uint16
	}{
		"plain":              {carousel.Config{}, text, []uint16{4066}},
		"parity":             {carousel.Config{Parity: 0.2}, text, []uint16{521}},
		"parity for TV sets": {carousel.Config{Parity: 0.2, Profile: carousel.HbbTV}, text, []uint16{521, 4066}},
		"too many blocks":    {carousel.Config{BlockSize: 64, Parity: 0.05}, large, []uint16{64, 128}},
	} {
		t.Run(name, func(t *testing.T) {
			s, v := newStation(t, c.config, small, c.beside), newViewer(carousel.ReceiverConfig{})
			s.loss = 0.002
			sizes := map[uint16]bool{}
			s.playUntil(v.completes(), 5*time.Minute, v, eachMessage(func(_ tsmux.Section, m dsmcc.Message) {
				if m.Type == dsmcc.MessageDII {
					dii, _ := m.DII()
					sizes[dii.BlockSize] = true
				}
			}))
			v.expect(t, small, c.beside)
			equal(t, c.want, slices.Sorted(maps.Keys(sizes)))
		})
	}
}

func TestAReceiverOutlivesAChangeOfBlockSize(t *testing.T) {
	file, v := carousel.File{Path: "file", Data: noise(1, 500_000)}, newViewer(carousel.ReceiverConfig{})
	before := newStation(t, carousel.Config{}, file)
	before.play(2*time.Second, v)
	after := newStation(t, carousel.Config{BlockSize: 1000, State: before.State()}, file)
	after.playUntil(v.completes(), time.Minute, v)
	v.expect(t, file)
	equal(t, before.Schedule().Files[0].Version+1, after.Schedule().Files[0].Version)
}
