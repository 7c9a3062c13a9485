package parity_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/oddci/oddci/carousel/internal/parity"
	"github.com/oddci/oddci/tsmux"
)

func group(blocks int, ratio float64) parity.Group {
	g := parity.Group{ID: 1, BlockSize: 8, Members: []parity.Member{{Module: 1, Size: uint32(8*blocks - 3)}}}
	g.Shape(ratio)
	return g
}

func TestAnySufficientSetRepairsAStripe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		g := group(1+random.IntN(700), 1-random.Float64())
		if parsed, ok := parity.ParseGroup(tsmux.Section(g.Append(nil))); !ok || !reflect.DeepEqual(parsed, g) {
			t.Fatalf("%+v became %+v", g, parsed)
		}
		data := make([]byte, g.Members[0].Size)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		blocks := slices.Collect(slices.Chunk(data, g.BlockSize))
		shards, err := g.Encode(blocks)
		if err != nil {
			t.Fatal(err)
		}
		stripe := random.IntN(g.Stripes)
		var word [][]byte
		for _, list := range [][][]byte{blocks, shards} {
			for n := stripe; n < len(list); n += g.Stripes {
				word = append(word, list[n])
			}
		}
		for _, lost := range random.Perm(len(word))[:g.Depth] {
			word[lost] = nil
		}
		if err := g.Repair(word); err != nil {
			t.Fatal(err)
		}
		for i := range g.Width(stripe) {
			if !bytes.HasPrefix(word[i], blocks[stripe+i*g.Stripes]) {
				t.Fatalf("%+v: block %d of stripe %d is wrong", g, i, stripe)
			}
		}
	}
}

// The code is part of the format, whatever the library's defaults become. With
// a unit vector for data, parity row r is 1 / ((width + r) xor column) in
// GF(2^8) modulo 0x11D.
func TestCodeIsTheDocumentedOne(t *testing.T) {
	g := parity.Group{BlockSize: 2, Stripes: 1, Depth: 2, Members: []parity.Member{{Size: 4}}}
	shards, err := g.Encode([][]byte{{1, 0}, {0, 1}})
	const half, third = 0x8E, 0xF4
	if want := [][]byte{{half, third}, {third, half}}; err != nil || !reflect.DeepEqual(shards, want) {
		t.Errorf("got %x, %v", shards, err)
	}
}

func TestASectionWithoutACRCIsRefused(t *testing.T) {
	short := func(long tsmux.Section) tsmux.Section { return append([]byte{long.TableID(), 0, 0}, long.Body()...) }
	_, isGroup := parity.ParseGroup(short(tsmux.Section(group(300, 0.35).Append(nil))))
	_, isShard := parity.ParseShard(short(tsmux.Section(parity.Shard{Data: []byte("shard")}.Append(nil))))
	if isGroup || isShard {
		t.Errorf("taken as a group: %v, as a shard: %v", isGroup, isShard)
	}
}

func FuzzSection(f *testing.F) {
	f.Add([]byte(group(300, 0.35).Append(nil)))
	f.Add([]byte(parity.Shard{Group: 1, Number: 2, Data: []byte("shard")}.Append(nil)))
	f.Fuzz(func(t *testing.T, section []byte) {
		if g, ok := parity.ParseGroup(section); ok && (g.Width(g.Stripes-1) < 1 || g.Width(0)+g.Depth > 256 || g.ShardSize() < 1) {
			t.Errorf("%+v is no code", g)
		}
		if s, ok := parity.ParseShard(section[:min(len(section), 4096)]); ok {
			if again, _ := parity.ParseShard(tsmux.Section(s.Append(nil))); !reflect.DeepEqual(again, s) {
				t.Errorf("%+v became %+v", s, again)
			}
		}
	})
}
