package carousel_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/oddci/oddci/carousel"
	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

type texts = map[string]string

func oneFile(name, content string) []craftedModule {
	return []craftedModule{module(1, gateway(bind(name, biop.File, 2, "f"))), module(2, fileObject("f", content))}
}

func TestOddButHarmlessCarousels(t *testing.T) {
	plain := oneFile("a", "hi")
	withInfo := func(info []byte) sections {
		m := plain[1]
		m.Info = info
		return cycle(plain[0], m)
	}
	withMessage := func(info, contexts []byte) sections {
		message := field.Writer{}.Bytes8([]byte("f")).Bytes32([]byte("FIL\x00")).Bytes16(info).U8(contexts...).Bytes32(field.Writer{}.Bytes32([]byte("hi")))
		return cycle(plain[0], module(2, field.Writer("BIOP\x01\x00\x00\x00").Bytes32(message)))
	}
	private := cycle(plain...)
	for _, section := range private {
		section[1] |= 0x40
	}
	padded := plain[1]
	padded.data = append(bytes.Clone(padded.data), 0xFF, 0xFF)
	object := fileObject("f", "hi")
	method78 := module(2, deflated(object))
	method78.Info = biop.ModuleInfo{Tag: craftedTag, Descriptors: field.Writer{0x70, 1, 'x', 0x09, 5, 0x78}.U32(uint32(len(object)))}.Append(nil)
	reversed := cycle(plain...)
	slices.Reverse(reversed)
	otherDownload := module(2, fileObject("f", "no"))

	for name, stream := range map[string]sections{
		"private bit set":          private,
		"everything backwards":     reversed,
		"root last, and key 0":     cycle(module(9, fileObject("\x00", "hi"), gateway(bind("a", biop.File, 9, "\x00")))),
		"keys differ in length":    cycle(module(1, gateway(bind("a", biop.File, 1, "\x01")), fileObject("\x01", "hi"), fileObject("\x00\x01", "no"))),
		"no ModuleInfo":            withInfo(nil),
		"foreign ModuleInfo":       withInfo([]byte("\x02\x04name")),
		"empty objectInfo":         withMessage(nil, []byte{0}),
		"false size, a context":    withMessage(field.Writer{}.U64(99).U8(0x72, 1, 'x'), field.Writer{1}.U32(5).Bytes16([]byte("ctx"))),
		"padded last block":        cycle(plain[0], padded),
		"compression method 78":    cycle(plain[0], method78),
		"module inflates to 0":     cycle(plain[0], plain[1], compressedModule(3, nil, 0)),
		"DII is not the one named": slices.Concat(dsi(1), dii(craftedID, 5, plain...), blocks(craftedID, plain...)),
		"ids of another download":  slices.Concat(dii(8, 1, otherDownload), blocks(8, otherDownload), cycle(plain...)),
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(carousel.ReceiverConfig{})
			v.take(craftedPID, stream)
			equal(t, texts{"a": "hi"}, v.texts())
			equal(t, 1, v.completed)
		})
	}
}

func TestNamesWithSlashesAndQueries(t *testing.T) {
	v := newViewer(carousel.ReceiverConfig{})
	v.take(craftedPID, cycle(module(1, gateway(bind("a/b", biop.File, 1, "f"), bind("c?d=\xe9", biop.File, 1, "f")), fileObject("f", "hi"))))
	equal(t, texts{"a/b": "hi", "c?d=\xe9": "hi"}, v.texts())
}

func TestDIIThatChangesUnderOneTransactionID(t *testing.T) {
	v := newViewer(carousel.ReceiverConfig{})
	next := oneFile("b", "new")
	next[0].Version, next[1].Version = 1, 1
	v.take(craftedPID, cycle(oneFile("a", "old")...), cycle(next...))
	equal(t, texts{"b": "new"}, v.texts())
}

func TestNoFileIsDeliveredUnderAnOutdatedName(t *testing.T) {
	v := newViewer(carousel.ReceiverConfig{})
	next := oneFile("b", "of b")
	next[0].Version, next[1].Version = 1, 1
	v.take(craftedPID, cycle(oneFile("a", "of a")...), dii(craftedID, 1, next...), blocks(craftedID, next[1]))
	equal(t, texts{"a": "of a"}, v.texts())
	v.take(craftedPID, blocks(craftedID, next[0]))
	equal(t, texts{"b": "of b"}, v.texts())
}

func TestCarouselAcrossPIDs(t *testing.T) {
	far := bind("far", biop.File, 3, "f")
	far.Target.Tag = 0x0C
	root := module(1, gateway(bind("near", biop.File, 2, "f"), far))
	near := module(2, fileObject("f", "blocks apart")).described(0x0D, dsmcc.Attributes{})
	away := module(3, fileObject("f", "DII apart")).described(0x0C, dsmcc.Attributes{})
	deferred := tsmux.Descriptors{{Tag: 0x15, Data: field.Writer{4}.U16(0x0C).U16(0x0D).U16(1).U16(2).U16(1)}}
	for name, tables := range map[string]sections{
		"no PMT":  nil,
		"one PMT": pmt(1, nil, component(craftedPID, craftedTag), component(0x201, 0x0C), component(0x202, 0x0D)),
		"same tags in another service": slices.Concat(pmt(1, nil, component(0x301, 0x0C), component(0x302, 0x0D)),
			pmt(2, nil, component(craftedPID, craftedTag), component(0x201, 0x0C), component(0x202, 0x0D))),
		"deferred": slices.Concat(pmt(1, deferred, component(craftedPID, craftedTag)), pmt(2, nil, component(0x201, 0x0C), component(0x202, 0x0D))),
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(carousel.ReceiverConfig{})
			v.take(0x100, tables)
			v.take(0x202, blocks(craftedID, near))
			v.take(craftedPID, dsi(1), dii(craftedID, 1, root, near), blocks(craftedID, root))
			v.take(0x201, blocks(craftedID, away), dii(craftedID, 2, away))
			equal(t, texts{"near": "blocks apart", "far": "DII apart"}, v.texts())
			equal(t, 1, v.completed)
		})
	}
}

func TestChoosingAmongCarouselsWithTheSameIDs(t *testing.T) {
	announced := pmt(1, nil, component(0x201, craftedTag, tsmux.Descriptor{Tag: tsmux.TagCarouselIdentifier, Data: []byte{0, 0, 0, craftedID, 0}}))
	for name, c := range map[string]struct {
		config carousel.ReceiverConfig
		tables sections
		want   string
	}{
		"first seen": {want: "first"},
		"announced":  {tables: announced, want: "second"},
		"by PID":     {config: carousel.ReceiverConfig{PID: 0x201}, want: "second"},
		"by a path":  {config: carousel.ReceiverConfig{Holding: "second"}, want: "second"},
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(c.config)
			v.take(0x100, c.tables)
			for range 2 {
				v.take(craftedPID, cycle(oneFile("first", "first")...))
				v.take(0x201, cycle(oneFile("second", "second")...))
			}
			equal(t, map[string]int{c.want: 1}, v.deliveries)
			equal(t, texts{c.want: c.want}, v.texts())
		})
	}
}

func TestTheSearchForAPathBeginsAgainOnAnotherChannel(t *testing.T) {
	pat := func(id, program uint16) sections {
		return sections{testenv.Must(tsmux.PAT{TransportStreamID: id, Programs: []tsmux.Program{{Number: program, PID: 0x100}}}.Sections())[0]}
	}
	for name, c := range map[string]struct{ before, patAfter sections }{
		"from a carousel that was never whole": {dsi(1), pat(2, 1)},
		"from a carousel that has the path":    {cycle(oneFile("path", "before")...), pat(2, 1)},
		"with the same stream id":              {dsi(1), pat(1, 2)},
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(carousel.ReceiverConfig{Holding: "path"})
			v.take(tsmux.PIDPAT, pat(1, 1))
			v.take(craftedPID, c.before)
			v.take(tsmux.PIDPAT, c.patAfter)
			v.take(0x201, cycle(oneFile("path", "after")...))
			equal(t, texts{"path": "after"}, v.texts())
		})
	}
}

func TestLinkIntoAnotherCarouselIsReported(t *testing.T) {
	address := field.Writer{0, 0}.U32(9).U8(make([]byte, 14)...)
	profile := field.Writer{0, 1}.U32(0x49534F46).Bytes8(field.Writer{}.Bytes8(address).U32(0).U32(0))
	link := field.Writer{1}.Bytes8([]byte("link")).Bytes8([]byte("dir")).U8(2).
		Bytes32([]byte("dir")).U8(0xFF).U32(1).U32(0x49534F05).Bytes32(profile).U16(0)
	root := field.Writer{}.Bytes8([]byte("root")).Bytes32([]byte("srg\x00")).U16(0).U8(0).Bytes32(field.Writer{}.U16(1).U8(link...))
	v := newViewer(carousel.ReceiverConfig{})
	v.take(craftedPID, cycle(module(1, field.Writer("BIOP\x01\x00\x00\x00").Bytes32(root))))
	l := v.Listing()
	equal(t, carousel.Entry{Path: "link", Kind: carousel.KindLink, Module: -1}, l.Entries[1])
	equal(t, true, l.Complete)
}

func TestDataCarousels(t *testing.T) {
	opaque := func(id uint16, attributes dsmcc.Attributes, data []byte) craftedModule {
		m := module(id, data)
		m.Info = attributes.Append(nil)
		return m
	}
	modules := []craftedModule{
		opaque(1, dsmcc.Attributes{Name: "dir/named"}, []byte("one")),
		opaque(0xAB, dsmcc.Attributes{Compressed: true, OriginalSize: 3}, deflated([]byte("two"))),
		opaque(3, dsmcc.Attributes{Name: "../up"}, []byte("three")),
		opaque(4, dsmcc.Attributes{Name: "empty"}, nil),
	}
	group := field.Writer{}.U16(1).U32(0x80000002).U32(11).U16(0).U16(0).U16(0)
	for name, signalling := range map[string]sections{
		"one layer":                 dii(5, 0, modules...),
		"one layer, odd DII number": dii(5, 1, modules...),
		"two layers":                append(dii(5, 1, modules...), dsmcc.DSI{Private: group}.Append(nil)),
	} {
		t.Run(name, func(t *testing.T) {
			v := newViewer(carousel.ReceiverConfig{})
			v.take(craftedPID, blocks(5, modules...), signalling)
			v.End()
			equal(t, texts{"dir/named": "one", "00000005/00ab.bin": "two", "00000005/0003.bin": "three", "empty": ""}, v.texts())
			equal(t, true, v.Listing().DataCarousel && v.Listing().Complete)
		})
	}
}

func TestACarouselIsFollowedWhenAnotherStreamTakesItsPID(t *testing.T) {
	const audio = 0x03
	holding := func(text string) sections {
		return cycle(module(1, gateway(bind("a", biop.File, 1, "a")), fileObject("a", text)))
	}
	v := newViewer(carousel.ReceiverConfig{})
	v.take(0x100, pmt(1, nil, component(craftedPID, craftedTag)))
	v.take(craftedPID, holding("before"))
	v.take(0x100, pmt(1, nil, tsmux.Component{Type: audio, PID: craftedPID}, component(craftedPID+1, craftedTag)))
	v.take(craftedPID+1, holding("after the move"))
	equal(t, craftedPID+1, v.Listing().PID)
	equal(t, map[string]string{"a": "after the move"}, v.texts())
}
