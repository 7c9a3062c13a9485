package carousel

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zlib"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
)

// References always carry this timeout and their DII's first transaction id.
// Otherwise every update would change every directory.
const referenceTimeout = time.Minute

// snapshot is one state of the carousel, encoded and ready to be sent.
type snapshot struct {
	tree     tree
	modules  []*module // by id
	messages [][]byte  // the DSI, then the DIIs
	timeout  uint32    // of each module, in microseconds
	groups   []*parityGroup
	changed  []*module // since the previous snapshot
}

// encoder turns files into snapshots. It never changes an earlier snapshot.
type encoder struct {
	config   Config
	deflater *zlib.Writer
	level    int // of deflater
	deflated chunks
}

// encodeSnapshot returns the snapshot that follows before, and records its versions in v.
func (e *encoder) encodeSnapshot(before *snapshot, files []File, v versions) (*snapshot, error) {
	t, err := newTree(files, e.config)
	if err != nil {
		return nil, err
	}
	if e.config.Profile == SSU {
		return e.encodeUpdates(before, t, v)
	}
	objects := t.sorted()
	for _, o := range objects {
		o.size = len(e.appendHead(nil, o)) + o.contentSize()
		o.digest = digestOf(o.Data, before.tree[o.Path])
	}
	assignKeys(objects, before.tree)
	next := &snapshot{tree: t}
	if next.modules, err = pack(objects, before.tree); err != nil {
		return nil, err
	}
	if err := e.encodeModules(next, before, v); err != nil {
		return nil, err
	}
	next.messages = e.messages(next, v)
	if e.config.Parity > 0 {
		next.groups, err = e.parityGroups(next.modules, before.groups)
	}
	return next, err
}

// digestOf does not hash a slice again that the previous snapshot already held.
func digestOf(data []byte, old *object) uint64 {
	if old != nil && len(data) > 0 && len(data) == len(old.Data) && &data[0] == &old.Data[0] {
		return old.digest
	}
	return xxhash.Sum64(data)
}

// encodeModules encodes files first and directories last: a directory names the DII of
// each child, and how many modules fit a DII depends on which are compressed.
func (e *encoder) encodeModules(next, before *snapshot, v versions) error {
	previous := make(map[uint16]*module, len(before.modules))
	for _, m := range before.modules {
		previous[m.id] = m
	}
	for _, m := range next.modules {
		if m.objects[0].Source != nil {
			if err := e.encodeSource(m, previous[m.id]); err != nil {
				return err
			}
		} else if !m.class.directories {
			e.encode(m, previous[m.id])
		}
		m.blockSize = e.config.blockSizeFor(cmp.Or(m.len(), m.size)) // directories are not encoded yet
	}
	next.timeout = e.moduleTimeout(next.modules)
	assignDIIs(next.modules, dsmcc.MaxListing-len(diiPadding(next.timeout)))
	for _, m := range next.modules {
		old := previous[m.id]
		if m.class.directories {
			blockSize := m.blockSize // which chose its DII
			e.encode(m, old)
			m.blockSize = blockSize
		}
		m.version = uint8(v.assign(keyModule+versionKey(m.id), m.versionDigest()))
		m.loop = m.blockLoop(e.config.CarouselID, 0xFE) // TS 102 809 leaves 0xFF undefined
		if old != nil && old.versionDigest() == m.versionDigest() {
			m.loop.cursor = old.loop.cursor
		} else {
			next.changed = append(next.changed, m)
		}
	}
	return nil
}

// blockLoop returns the loop of a module's blocks, whose last_section_number is at most maxLast.
func (m *module) blockLoop(download uint32, maxLast int) *sectionLoop {
	template, data := dsmcc.Block{Download: download, Module: m.id, Version: m.version}, m.payload
	count := data.blocks()
	last := uint8(min(count-1, maxLast))
	loop := newLoop(count, data.len()+count*dsmcc.BlockOverhead, nil)
	loop.section = func(w field.Writer, scratch []byte, n int) field.Writer {
		block, whole := template, data
		if loop.isStreamed() {
			whole = data.withTail(loop.content.data)
		}
		block.Number, block.Data = uint16(n), whole.block(scratch, n)
		return block.Append(w, last)
	}
	if file := m.objects[0].File; file.isStreamed() && m.tail == nil {
		loop.load = func() ([]byte, [][]byte, error) {
			content, err := file.loadSource()
			return content, nil, err
		}
	}
	return loop
}

func (e *encoder) appendHead(w field.Writer, o *object) field.Writer {
	message := biop.Object{Key: keyOf(o), Kind: o.kind, EventTag: uint16(e.config.EventTag)}
	for _, event := range o.Events {
		message.Events = append(message.Events, biop.Event(event))
	}
	for _, child := range o.children {
		message.Bindings = append(message.Bindings, biop.Binding{Name: child.name(), Target: e.reference(child), Size: uint64(child.contentSize())})
	}
	return message.AppendHead(w, o.contentSize())
}

func keyOf(o *object) string { return string(field.Writer{}.U32(o.key)) }

func (e *encoder) reference(o *object) biop.Reference {
	ref := biop.Reference{
		Kind: o.kind, Carousel: e.config.CarouselID, Key: keyOf(o),
		Tag: uint16(e.config.ComponentTag), Timeout: uint32(referenceTimeout.Microseconds()),
	}
	if o.module != nil { // nil while directories are measured, before packing
		ref.Module, ref.Transaction = o.module.id, uint32(dsmcc.NewTransaction(o.module.dii, 0))
	}
	return ref
}

func (e *encoder) messages(next *snapshot, v versions) [][]byte {
	transactionOf := func(identification uint16, unversioned []byte) dsmcc.Transaction {
		return dsmcc.NewTransaction(identification, v.assign(keyMessage+versionKey(identification), xxhash.Sum64(unversioned)))
	}
	dsi := dsmcc.DSI{Private: biop.AppendGateway(nil, e.reference(next.tree[""]))}
	dsi.Transaction = transactionOf(0, dsi.Private)
	messages := [][]byte{dsi.Append(nil)}

	info := biop.ModuleInfo{Timeout: next.timeout, Tag: uint16(e.config.ComponentTag)}
	listings, blockSizes := map[uint16][]dsmcc.Module{}, map[uint16]uint16{}
	for _, m := range next.modules {
		info.Descriptors = dsmcc.Attributes{Compressed: m.compressed, OriginalSize: uint32(m.size)}.Append(nil)
		blockSizes[m.dii] = uint16(m.blockSize)
		listings[m.dii] = append(listings[m.dii], dsmcc.Module{ID: m.id, Size: uint32(m.len()), Version: m.version, Info: info.Append(nil)})
	}
	for _, identification := range slices.Sorted(maps.Keys(listings)) {
		dii := dsmcc.DII{Download: e.config.CarouselID, BlockSize: blockSizes[identification], Modules: listings[identification], Private: diiPadding(next.timeout)}
		dii.Transaction = transactionOf(identification, dii.Append(nil))
		messages = append(messages, dii.Append(nil))
	}
	return messages
}

// moduleTimeout covers three cycles. It grows in steps of four, so that it rarely changes.
func (e *encoder) moduleTimeout(modules []*module) uint32 {
	const cycles, longest = 3, 64 * time.Minute
	var size float64
	for _, m := range modules {
		size += float64(cmp.Or(m.len(), m.size)) // directories are not encoded yet
	}
	timeout := referenceTimeout
	for timeout < longest && timeout/cycles < sectionRate(e.config.dataRate()).time(size) {
		timeout *= 4
	}
	return uint32(timeout.Microseconds())
}

// diiPadding is the private data that lets Wireshark decode a DII with a long
// timeout, whose first byte it takes for the length of a text. Receivers ignore it.
func diiPadding(timeout uint32) []byte {
	const restOfInfo = plainListing - dsmcc.ModuleOverhead - 1
	return make([]byte, max(int(timeout>>24)-restOfInfo, 0))
}
