package dsmcc_test

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// One module holds a root and a file "a" that says "hi". Independent decoders
// have accepted these bytes.
var (
	root   = biop.Reference{Kind: biop.Gateway, Carousel: 1, Module: 1, Key: "\x00\x00\x00\x01", Tag: 0x0B, Transaction: 0x80000002, Timeout: 60e6}
	file   = biop.Reference{Kind: biop.File, Carousel: 1, Module: 1, Key: "\x00\x00\x00\x02", Tag: 0x0B, Transaction: 0x80000002, Timeout: 60e6}
	object = []biop.Object{
		{Key: root.Key, Kind: biop.Gateway, Bindings: []biop.Binding{{Name: "a", Target: file, Size: 2}}},
		{Key: file.Key, Kind: biop.File, Content: []byte("hi")},
	}
	module = object[1].AppendHead(object[0].AppendHead(nil, 0), 2).U8('h', 'i')
	info   = biop.ModuleInfo{Timeout: 60e6, Tag: 0x0B, Tagged: true}

	dsi   = dsmcc.DSI{Transaction: dsmcc.NewTransaction(0, 0), Private: biop.AppendGateway(nil, root)}
	dii   = dsmcc.DII{Transaction: dsmcc.NewTransaction(1, 0), Download: 1, BlockSize: 4066, Modules: []dsmcc.Module{{ID: 1, Size: 163, Info: info.Append(nil)}}}
	block = dsmcc.Block{Download: 1, Module: 1, Data: module}
	event = dsmcc.Event{ID: 1, Data: []byte("go")}

	dsiBytes = unhex(`3bb0700000c10000 1103100680000000ff00005b ffffffffffffffffffffffffffffffffffffffff 0000 0043
		0000000473726700 00000001 49534f060000002b0002 49534f500d00000001000101000400000001
		49534f40120100000016000b0a00018000000203938700 00000000 bf9e4f5c`)
	diiBytes = unhex(`3bb0480002c10000 1103100280000002ff000033 00000001 0fe2 00000000000000000000 0000 0001
		0001 000000a3 00 15 039387000393870000000001 0100000017000b00 00 0000 1a197235`)
	blockBytes = unhex(`3cb0be0001c10000 1103100300000001ff0000a9 000100ff0000
		42494f500100000000000069 0400000001 0000000473726700 0000 00 00000055 0001 01026100 0466696c00 01
		0000000466696c00 00000001 49534f060000002b0002 49534f500d00000001000101000400000002
		49534f40120100000016000b0a00018000000203938700 00080000000000000002
		42494f500100000000000022 0400000002 0000000466696c00 00080000000000000002 00 00000006 000000026869 2adc8386`)
	eventBytes = unhex(`3db0170001c10000 1a0c 0001 fffffffe00000000 676f 32f10662`)
)

func unhex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func message(section []byte) dsmcc.Message {
	m, _ := dsmcc.ParseMessage(section)
	return m
}

func TestEncoding(t *testing.T) {
	equal(t, dsiBytes, dsi.Append(nil))
	equal(t, diiBytes, dii.Append(nil))
	equal(t, blockBytes, block.Append(nil, 0))
	equal(t, eventBytes, event.Append(nil))
}

func TestDecoding(t *testing.T) {
	equal(t, dsi, testenv.Must(message(dsiBytes).DSI()))
	equal(t, dii, testenv.Must(message(diiBytes).DII()))
	equal(t, block, testenv.Must(message(blockBytes).Block()))
	equal(t, []dsmcc.Event{event}, dsmcc.ParseEvents(eventBytes))
	equal(t, root, testenv.Must(biop.ParseGateway(dsi.Private)))
	equal(t, object, testenv.Must(biop.ParseModule(module)))
	decoded, _ := biop.ParseModuleInfo(dii.Modules[0].Info)
	equal(t, info, decoded)
}

func TestSectionNumbersOfALongModule(t *testing.T) {
	header := tsmux.Section(dsmcc.Block{Module: 2, Version: 33, Number: 258}.Append(nil, 0xFF)).Header()
	equal(t, tsmux.SectionHeader{TableID: dsmcc.TableData, Extension: 2, Version: 1, Number: 2, Last: 0xFF}, header)
}

func TestTransactionIDs(t *testing.T) {
	equal(t, 0x80010003, dsmcc.NewTransaction(1, 1))
	equal(t, 0x80000004, dsmcc.NewTransaction(2, 0x4000))
}

// What decodes must encode to something that decodes alike.
func FuzzSection(f *testing.F) {
	groups := dsmcc.DSI{Private: unhex("0001 80000002 00000010 0000 0000 0000")}.Append(nil)
	for _, seed := range [][]byte{dsiBytes, diiBytes, blockBytes, eventBytes, groups} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, section []byte) {
		section = section[:min(len(section), tsmux.MaxSectionSize-2)] // a DII may lack its last length
		for _, e := range dsmcc.ParseEvents(section) {
			equal(t, []dsmcc.Event{e}, dsmcc.ParseEvents(tsmux.Section(e.Append(nil))))
		}
		m := message(section)
		if d, err := m.DSI(); err == nil {
			d.Groups()
			equal(t, d, testenv.Must(message(d.Append(nil)).DSI()))
		}
		if d, err := m.DII(); err == nil {
			equal(t, d, testenv.Must(message(d.Append(nil)).DII()))
		}
		if b, err := m.Block(); err == nil && !bytes.Equal(b.Data, testenv.Must(message(b.Append(nil, 0)).Block()).Data) {
			t.Error("the block's data changed")
		}
	})
}

func FuzzAttributes(f *testing.F) {
	f.Add([]byte(dsmcc.Attributes{Name: "a", Compressed: true, OriginalSize: 9}.Append(nil)))
	f.Fuzz(func(t *testing.T, descriptors []byte) {
		a := dsmcc.ParseAttributes(descriptors)
		equal(t, a, dsmcc.ParseAttributes(a.Append(nil)))
	})
}
