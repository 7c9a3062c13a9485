package carousel_test

import (
	"bytes"
	"compress/zlib"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/testenv"
	"github.com/oddci/oddci/tsmux"
)

// This file builds, message by message, carousels that a Sender never would.

const (
	craftedPID = 0x200
	craftedID  = 7
	craftedTag = 0x0B
)

func refer(kind biop.Kind, module uint16, key string) biop.Reference {
	return biop.Reference{Kind: kind, Carousel: craftedID, Module: module, Key: key, Tag: craftedTag, Transaction: 0x80000002}
}

func bind(name string, kind biop.Kind, module uint16, key string) biop.Binding {
	return biop.Binding{Name: name, Target: refer(kind, module, key)}
}

func directory(key string, bindings ...biop.Binding) []byte {
	return biop.Object{Key: key, Kind: biop.Directory, Bindings: bindings}.AppendHead(nil, 0)
}

func gateway(bindings ...biop.Binding) []byte {
	return biop.Object{Key: "root", Kind: biop.Gateway, Bindings: bindings}.AppendHead(nil, 0)
}

func fileObject(key, content string) []byte {
	return append(biop.Object{Key: key, Kind: biop.File}.AppendHead(nil, len(content)), content...)
}

func deflated(data []byte) []byte {
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	testenv.Must(w.Write(data))
	w.Close()
	return packed.Bytes()
}

type craftedModule struct {
	dsmcc.Module
	data []byte
}

func module(id uint16, messages ...[]byte) craftedModule {
	data := slices.Concat(messages...)
	return craftedModule{dsmcc.Module{ID: id, Size: uint32(len(data))}, data}.described(craftedTag, dsmcc.Attributes{})
}

func (m craftedModule) described(tag uint16, attributes dsmcc.Attributes) craftedModule {
	m.Info = biop.ModuleInfo{Tag: tag, Descriptors: attributes.Append(nil)}.Append(nil)
	return m
}

func compressedModule(id uint16, data []byte, claimed int) craftedModule {
	return module(id, deflated(data)).described(craftedTag, dsmcc.Attributes{Compressed: true, OriginalSize: uint32(claimed)})
}

type sections [][]byte

func dsi(rootModule uint16) sections {
	return sections{dsmcc.DSI{Transaction: 0x80000000, Private: biop.AppendGateway(nil, refer(biop.Gateway, rootModule, "root"))}.Append(nil)}
}

func dii(download uint32, identification uint16, modules ...craftedModule) sections {
	message := dsmcc.DII{Transaction: dsmcc.NewTransaction(identification, 0), Download: download, BlockSize: dsmcc.MaxBlockSize}
	for _, m := range modules {
		message.Modules = append(message.Modules, m.Module)
	}
	return sections{message.Append(nil)}
}

func blocks(download uint32, modules ...craftedModule) (list sections) {
	for _, m := range modules {
		for n, data := range slices.Collect(slices.Chunk(m.data, dsmcc.MaxBlockSize)) {
			list = append(list, dsmcc.Block{Download: download, Module: m.ID, Version: m.Version, Number: uint16(n), Data: data}.Append(nil, 0))
		}
	}
	return list
}

// cycle is a whole carousel whose root is in the first module.
func cycle(modules ...craftedModule) sections {
	return slices.Concat(dsi(modules[0].ID), dii(craftedID, 1, modules...), blocks(craftedID, modules...))
}

func pmt(program uint16, descriptors tsmux.Descriptors, components ...tsmux.Component) sections {
	return sections{testenv.Must(tsmux.PMT{Program: program, PCRPID: tsmux.PIDNull, Descriptors: descriptors, Components: components}.Sections())[0]}
}

func component(pid tsmux.PID, tag uint8, more ...tsmux.Descriptor) tsmux.Component {
	return tsmux.Component{Type: tsmux.StreamTypeCarousel, PID: pid, Descriptors: append(more, tsmux.Descriptor{Tag: tsmux.TagStreamIdentifier, Data: []byte{tag}})}
}

func (v *viewer) take(pid tsmux.PID, lists ...sections) {
	for _, section := range slices.Concat(lists...) {
		v.FeedSection(pid, section)
	}
}

func (v *viewer) texts() map[string]string {
	texts := map[string]string{}
	for path, data := range v.files {
		texts[path] = string(data)
	}
	return texts
}

func (v *viewer) missing() map[string]string {
	reasons := map[string]string{}
	for _, entry := range v.Listing().Entries {
		if entry.Missing != "" {
			reasons[entry.Path] = entry.Missing
		}
	}
	return reasons
}
