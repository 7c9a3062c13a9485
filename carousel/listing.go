package carousel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/tsmux"
)

// Listing is what a [Receiver] knows of its carousel.
type Listing struct {
	// PID is that of the DSI, or 0 if no carousel has been found.
	PID tsmux.PID
	// ID is the carousel id or, of a data carousel, its first download id.
	ID uint32
	// DataCarousel is set for a data carousel, which has modules but no objects.
	DataCarousel bool
	// Complete is set if every wanted entry has been received in its current version.
	Complete bool
	Entries  []Entry  // by path; the root's is empty
	Modules  []Module // by id
}

// Kind is what an [Entry] is.
type Kind string

// The kinds of entry.
const (
	KindFile      Kind = "file"
	KindDirectory Kind = "directory"
	KindEvents    Kind = "events" // a StreamEvent object
	KindStream    Kind = "stream"
	KindLink      Kind = "link" // into another carousel, which is not followed
)

// Entry is a name in a carousel. Its path comes from the stream: it is relative
// and free of "..", unless Missing says otherwise, but may hold any other bytes.
type Entry struct {
	Path string
	Kind Kind
	// Size is a file's, or -1 until its module has been received: the sizes in
	// directories are often wrong.
	Size int64
	// Module is the index in [Listing.Modules] of the one that holds it, or -1.
	Module int
	Events []EventName
	// EventTag is the association tag of the stream that carries the Events.
	EventTag uint16
	// Missing says why a wanted entry is not there. Below a missing directory
	// there may be more.
	Missing string
}

// Module is a module that the tree refers to. Until a DII lists it, only its ids are set.
type Module struct {
	Download uint32
	ID       uint16
	Version  uint8
	PID      tsmux.PID
	// Size is in bytes on air, and OriginalSize after inflating.
	Size, OriginalSize int64
	Compressed         bool
	Blocks, Objects    int
}

// Listing returns the tree and its modules, as far as they are known.
func (r *Receiver) Listing() Listing {
	if r.selected == nil || !r.selected.seen {
		return Listing{}
	}
	l := Listing{PID: r.selected.pid, DataCarousel: r.selected.root == nil && r.isCarousel(r.selected)}
	modules := slices.SortedFunc(maps.Values(r.modules), func(a, b *moduleState) int {
		return cmp.Or(cmp.Compare(a.download, b.download), cmp.Compare(a.module, b.module))
	})
	places := map[*moduleState]int{nil: -1}
	for i, m := range modules {
		places[m], l.ID = i, modules[0].download
		l.Modules = append(l.Modules, Module{
			m.download, m.module, m.version, m.pid, int64(m.size), m.inflatedSize(), m.Compressed, m.blocks(), len(m.objects),
		})
	}
	for _, e := range slices.AppendSeq(slices.Clone(r.refused), maps.Values(r.entries)) {
		l.Entries = append(l.Entries, r.describe(e, places[e.module]))
	}
	for _, group := range r.unlisted {
		l.Entries = append(l.Entries, Entry{Path: group, Kind: KindDirectory, Module: -1, Missing: "the group's DII has not been received"})
	}
	if len(l.Entries) == 0 && !r.treeKnown {
		l.Entries = []Entry{{Kind: KindDirectory, Module: -1, Missing: r.whyNoRoot()}}
	}
	slices.SortFunc(l.Entries, func(a, b Entry) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Missing, b.Missing)) })
	l.Complete = !slices.ContainsFunc(l.Entries, func(e Entry) bool { return e.Missing != "" })
	return l
}

func (r *Receiver) whyNoRoot() string {
	if r.selected.dsi == nil {
		return "no DSI has been received"
	}
	return "no DII has been received"
}

func (r *Receiver) describe(e *entry, module int) Entry {
	described := Entry{Path: e.path, Kind: KindStream, Module: module, Missing: e.refusal}
	switch {
	case e.ref.Elsewhere:
		described.Kind = KindLink
	case e.isDirectory():
		described.Kind = KindDirectory
	case e.ref.Kind == biop.File:
		described.Kind, described.Size = KindFile, -1
	case e.ref.Kind == biop.StreamEvent:
		described.Kind = KindEvents
	}
	if e.module == nil || e.refusal != "" {
		return described
	}
	if e.module.wholeFile {
		described.Size = e.module.inflatedSize()
	}
	if object, ok := e.module.objects[e.ref.Key]; ok && e.module.isDecoded() {
		described.Size, described.EventTag = object.size, object.EventTag
		for _, event := range object.Events {
			described.Events = append(described.Events, EventName(event))
		}
	}
	if e.wanted {
		described.Missing = r.whyMissing(e)
	}
	return described
}

func (r *Receiver) whyMissing(e *entry) string {
	m := e.module
	switch have, absent := r.status(e); {
	case have:
		return ""
	case !m.listed:
		return fmt.Sprintf("no DII lists its module 0x%04X", m.module)
	case m.fault != nil:
		return fmt.Sprintf("module 0x%04X is refused: %v", m.module, m.fault)
	case absent:
		return fmt.Sprintf("module 0x%04X does not hold it", m.module)
	case r.blocksHeld(m) >= m.blocks():
		return "a directory above it has changed, and has not been received since"
	}
	return fmt.Sprintf("module 0x%04X has %d of its %d blocks", m.module, r.blocksHeld(m), m.blocks())
}
