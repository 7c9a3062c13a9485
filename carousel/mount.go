package carousel

import (
	"fmt"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

const (
	// A tree's names may take this much memory, which is enough for half a
	// million of them. A directory bound under several names multiplies its
	// entries for a few bytes on air, so those count a hundredfold.
	maxTreeBytes = 128 << 20
	entryBytes   = 200
	copyPenalty  = 100
)

// mount is the tree, as far as the directories received so far reveal it.
type mount struct {
	entries      map[string]*entry
	refused      []*entry
	eventObjects []*entry
	modules      map[subject]*mounted
	former       map[subject]*mounted // the modules before the walk under way
	delivered    map[string]edge
	queue        []*mounted // with something to attend to
	finished     moduleSet  // whose blocks may no longer be needed
	lacking      moduleSet  // with something wanted that is not there, or is outdated
	hidingNames  moduleSet  // where that is a directory

	generation uint64
	treeBytes  int64
	wantedSize int64
	unlisted   []string // DIIs that a data carousel lacks

	outdated bool // the tree must be walked again
	rooted   bool // there is a root, or a data carousel's list of modules
	settled  bool // every directory is known, in its current version
	swept    bool // of the paths that are gone
	changed  bool // since OnComplete
}

// entry is a name in the tree.
type entry struct {
	path   string
	parent *entry
	ref    biop.Reference
	module *mounted // nil for a link or a refusal

	wanted, reread bool
	expanded       bool
	repeated       bool // its object has an earlier name
	// current is set if no directory above is outdated. Otherwise the key may
	// have come to mean another file.
	current bool
	refusal string
}

func (e *entry) isDirectory() bool { return e.ref.Kind.IsDirectory() }

// edge identifies the content that a path had.
type edge struct {
	generation uint64
	key        string
}

func (e *entry) edge() edge { return edge{e.module.generation, e.ref.Key} }

func (r *Receiver) isDelivered(e *entry) bool {
	return e.module.listed && r.delivered[e.path] == e.edge()
}

// walk builds the tree anew from the DSI and the directories at hand.
func (r *Receiver) walk() {
	before := r.modules
	r.mount = mount{
		entries: make(map[string]*entry, len(r.entries)), modules: make(map[subject]*mounted, len(before)),
		delivered: r.delivered, generation: r.generation, changed: r.changed,
		finished: moduleSet{}, lacking: moduleSet{}, hidingNames: moduleSet{},
	}
	if r.delivered == nil {
		r.delivered = map[string]edge{}
	}
	for _, m := range before {
		m.entries, m.queued, m.keys = nil, false, nil
	}
	r.former = before
	switch {
	case r.home == nil:
	case r.home.root != nil:
		r.rooted = true
		r.enter(&entry{ref: *r.home.root, current: true})
	case r.isCarousel(r.home):
		r.rooted = len(r.home.diis) > 0
		r.walkData()
	}
	for of, m := range before {
		if r.modules[of] == nil {
			r.release(m)
			r.repairs.touch(of)
		}
	}
	r.former = nil
}

// enter adds an entry to the tree, and below a directory all that is known.
func (r *Receiver) enter(e *entry) {
	if e.refusal = r.objection(e); e.refusal != "" {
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
		r.confirmed, r.outdated = true, true
	}
	e.wanted = e.isDirectory() || r.confirmed && (r.config.Want == nil || r.config.Want(e.path))
	if e.wanted && !r.afford(e) {
		e.wanted, e.refusal = false, fmt.Sprintf("the carousel is larger than the limit of %d bytes", r.config.MaxSize)
	}
	e.module.entries = append(e.module.entries, e)
	r.enqueue(e.module)
	if e.ref.Kind == biop.StreamEvent {
		r.eventObjects = append(r.eventObjects, e)
	}
	if e.wanted && e.ref.Kind == biop.File && r.config.Reread != nil && r.config.Reread(e.path) {
		// The directories above it change as often as its size.
		for above := e; above != nil && !above.reread; above = above.parent {
			if above.reread = true; above.module != nil {
				r.enqueue(above.module)
			}
		}
	}
	r.expand(e)
}

func (r *Receiver) objection(e *entry) string {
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

// afford counts a module's size when it is first wanted, and again for each
// further name of one of its files.
func (r *Receiver) afford(e *entry) bool {
	m := e.module
	e.repeated = m.keys[e.ref.Key]
	if !m.givenUp() && (len(m.keys) == 0 || e.repeated && !e.isDirectory()) {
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
		if r.treeBytes += int64(cost); r.treeBytes > maxTreeBytes {
			e.refusal = "the tree has too many names"
			return
		}
		r.enter(&entry{
			path: prefix + binding.Name, parent: e, ref: binding.Target,
			current: e.current && e.module.isRead(),
		})
	}
}

func (r *Receiver) moduleOf(ref biop.Reference) *mounted {
	of := subject{download: ref.Carousel, module: ref.Module}
	if m := r.modules[of]; m != nil {
		return m
	}
	x := r.findListing(ref)
	if x == nil {
		return r.attach(of, listing{})
	}
	module := x.Modules[x.byID[ref.Module]]
	info, ok := biop.ParseModuleInfo(module.Info)
	if !ok {
		info = biop.ModuleInfo{Descriptors: module.Info}
	}
	return r.attach(of, newListing(x, module, r.blocksPID(ref, info, x.pid), dsmcc.ParseAttributes(info.Descriptors)))
}
