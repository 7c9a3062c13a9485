package carousel

import (
	"fmt"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

const (
	// A tree's names may take this much memory, enough for half a million. A directory
	// bound under several names multiplies its entries at almost no cost on air,
	// so each copy counts a hundred times.
	maxTreeBytes = 128 << 20
	entryBytes   = 200
	copyPenalty  = 100
)

// receivedTree is the file tree, as far as its directories have been received.
type receivedTree struct {
	entries          map[string]*entry
	refused          []*entry
	eventObjects     []*entry
	modules          map[blockKey]*moduleState
	previous         map[blockKey]*moduleState // during a walk, the modules from before it
	delivered        map[string]contentID
	queue            []*moduleState // waiting for processModule
	finished         moduleSet      // whose blocks may no longer be needed
	incomplete       moduleSet      // with a wanted entry that is missing or outdated
	missingDirectory moduleSet      // those of them where that entry is a directory

	generation uint64
	treeBytes  int64
	wantedSize int64
	unlisted   []string // DIIs that a data carousel lacks

	needsWalk        bool // the signalling or a directory has changed
	hasRoot          bool // there is a root, or a data carousel's list of modules
	treeKnown        bool // every directory is known, in its current version
	removalsReported bool // since the last walk
	changed          bool // something has changed since OnComplete was last called
}

// entry is a name in the tree.
type entry struct {
	path   string
	parent *entry
	ref    biop.Reference
	module *moduleState // nil for a link or a refusal

	wanted, reread bool
	expanded       bool
	repeated       bool // its object has an earlier name
	// current is set if every directory above is of its current version. Otherwise
	// the object key may now mean another file.
	current bool
	refusal string
}

func (e *entry) isDirectory() bool { return e.ref.Kind.IsDirectory() }

// contentID identifies one version of a file's content.
type contentID struct {
	generation uint64
	key        string
}

func (e *entry) contentID() contentID { return contentID{e.module.generation, e.ref.Key} }

func (r *Receiver) isDelivered(e *entry) bool {
	return e.module.listed && r.delivered[e.path] == e.contentID()
}

// walk rebuilds the tree from the DSI and the directories received so far.
func (r *Receiver) walk() {
	before := r.modules
	r.receivedTree = receivedTree{
		entries: make(map[string]*entry, len(r.entries)), modules: make(map[blockKey]*moduleState, len(before)),
		delivered: r.delivered, generation: r.generation, changed: r.changed,
		finished: moduleSet{}, incomplete: moduleSet{}, missingDirectory: moduleSet{},
	}
	if r.delivered == nil {
		r.delivered = map[string]contentID{}
	}
	for _, m := range before {
		m.entries, m.queued, m.keys = nil, false, nil
	}
	r.previous = before
	switch {
	case r.selected == nil:
	case r.selected.root != nil:
		r.hasRoot = true
		r.addEntry(&entry{ref: *r.selected.root, current: true})
	case r.isCarousel(r.selected):
		r.hasRoot = len(r.selected.diis) > 0
		r.walkData()
	}
	for key, m := range before {
		if r.modules[key] == nil {
			r.unpinBlocks(m)
			r.repairs.markChanged(key)
		}
	}
	r.previous = nil
}

// addEntry adds an entry to the tree and, for a directory, the entries known below it.
func (r *Receiver) addEntry(e *entry) {
	e.refusal = r.refusalOf(e)
	if e.refusal != "" {
		r.refused = append(r.refused, e)
		return
	}
	r.entries[e.path] = e
	if e.ref.Elsewhere {
		return
	}
	if e.module == nil {
		e.module = r.moduleOf(e.ref)
	}
	if e.path == r.config.Holding && !r.confirmed {
		r.confirmed, r.needsWalk = true, true
	}
	e.wanted = e.isDirectory() || r.confirmed && (r.config.Want == nil || r.config.Want(e.path))
	if e.wanted {
		fits := r.reserveSize(e)
		if !fits {
			e.wanted, e.refusal = false, fmt.Sprintf("the carousel is larger than the limit of %d bytes", r.config.MaxSize)
		}
	}
	e.module.entries = append(e.module.entries, e)
	r.enqueue(e.module)
	if e.ref.Kind == biop.StreamEvent {
		r.eventObjects = append(r.eventObjects, e)
	}
	if e.wanted && e.ref.Kind == biop.File && r.config.Reread != nil && r.config.Reread(e.path) {
		// The directories above it hold its size, so they are reread too.
		for above := e; above != nil && !above.reread; above = above.parent {
			above.reread = true
			if above.module != nil {
				r.enqueue(above.module)
			}
		}
	}
	r.expand(e)
}

// refusalOf returns why an entry is unsafe to accept, or "".
func (r *Receiver) refusalOf(e *entry) string {
	if e.parent == nil {
		return ""
	}
	switch {
	case !usablePath(e.path):
		return "the name is empty or leads out of its directory"
	case len(e.path) > maxPathSize:
		return fmt.Sprintf("the path is longer than %d bytes", maxPathSize)
	case r.entries[e.path] != nil:
		return "the name is given twice"
	}
	for above := e.parent; above != nil && e.isDirectory() && !e.ref.Elsewhere; above = above.parent {
		if above.ref.Module == e.ref.Module && above.ref.Key == e.ref.Key && above.ref.Carousel == e.ref.Carousel {
			return "the directory contains itself"
		}
	}
	return ""
}

// reserveSize counts an entry against MaxSize, and reports whether it fits. A module counts
// when it is first wanted, and again for each further name of one of its files.
func (r *Receiver) reserveSize(e *entry) bool {
	m := e.module
	e.repeated = m.keys[e.ref.Key]
	if !m.failed() && (len(m.keys) == 0 || e.repeated && !e.isDirectory()) {
		if r.wantedSize+m.inflatedSize() > r.config.MaxSize {
			return false
		}
		r.wantedSize += m.inflatedSize()
	}
	if m.keys == nil {
		m.keys = map[string]bool{}
	}
	m.keys[e.ref.Key] = true
	return true
}

// expand adds the entries of a directory that has been decoded.
func (r *Receiver) expand(e *entry) {
	directory, known := e.module.objects[e.ref.Key]
	if !e.isDirectory() || !e.wanted || e.expanded || !known || !directory.Kind.IsDirectory() {
		return
	}
	e.expanded = true
	prefix := ""
	if e.path != "" {
		prefix = e.path + "/"
	}
	for _, binding := range directory.Bindings {
		cost := entryBytes + len(prefix) + len(binding.Name)
		if e.repeated {
			cost *= copyPenalty
		}
		r.treeBytes += int64(cost)
		if r.treeBytes > maxTreeBytes {
			e.refusal = "the tree has too many names"
			return
		}
		r.addEntry(&entry{
			path: prefix + binding.Name, parent: e, ref: binding.Target,
			current: e.current && e.module.isDecoded(),
		})
	}
}

func (r *Receiver) moduleOf(ref biop.Reference) *moduleState {
	key := blockKey{download: ref.Carousel, module: ref.Module}
	if m := r.modules[key]; m != nil {
		return m
	}
	dii := r.findDII(ref)
	if dii == nil {
		return r.addModule(key, moduleInfo{})
	}
	module := dii.Modules[dii.byID[ref.Module]]
	info, ok := biop.ParseModuleInfo(module.Info)
	if !ok {
		info = biop.ModuleInfo{Descriptors: module.Info}
	}
	return r.addModule(key, newModuleInfo(dii, module, r.blocksPID(ref, info, dii.pid), dsmcc.ParseAttributes(info.Descriptors)))
}
