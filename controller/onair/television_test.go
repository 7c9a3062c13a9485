package onair_test

import (
	"crypto/ed25519"
	"slices"
	"testing"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/controller/onair"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/internal/wire"
)

func TestOnlyWhatSetsCanRunIsAlsoSentAsText(t *testing.T) {
	for _, televisions := range []bool{false, true} {
		s := newStation(t)
		s.air = onair.New(onair.Config{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Bitrate: bitrate, Televisions: televisions}, nil)
		program, data := s.blob(onair.Plain, 1000), s.blob(onair.Plain, 1000)
		control := wire.Control{Orders: []wire.Order{
			{Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: program}, Data: data}},
			{Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: program}}},
			{Image: box.Image{Programs: map[box.Platform]box.Digest{"linux-arm64": s.blob(onair.Plain, 1000)}}},
			{Image: box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.blob(onair.Plain, 1000)}, Data: s.blob(onair.Manifest, 600)}},
		}}
		testenv.Check(t, testenv.Must(s.air.Prepare(&control, s.blobs)).Air())
		var got, want []string
		for _, file := range s.air.Sender().Schedule().Files {
			if len(file.Path) > 3 && file.Path[:3] == "tv/" {
				got = append(got, file.Path[3:])
			}
		}
		if televisions {
			want = []string{"control", program.String(), data.String()}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("with Televisions %v, tv/ holds %q, want %q", televisions, got, want)
		}
	}
}

func TestAnImageAndItsCopyForSetsShareTheRateEvenly(t *testing.T) {
	const size = 1_000_000
	s := newStation(t)
	s.air = onair.New(onair.Config{Key: ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), Bitrate: bitrate, Televisions: true}, nil)
	s.order.Image = box.Image{Programs: map[box.Platform]box.Digest{box.WASI: s.blob(onair.Plain, size)}}
	testenv.Check(t, testenv.Must(s.air.Prepare(&wire.Control{Orders: []wire.Order{s.order}}, s.blobs)).Air())
	s.stream = testenv.Must(s.air.Service())
	took, alone := s.receive(), size*8.0/bitrate
	if t.Logf("%.1f s, and %.1f s at the whole rate", took, alone); took < 2*alone || took > 2.3*alone {
		t.Errorf("a box waits %.1f s for what takes %.1f s at the whole rate", took, alone)
	}
}
