package carousel

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// addModule adds a module to the tree. It keeps the module's state from the previous
// walk, unless the DII now describes other content.
func (r *Receiver) addModule(key blockKey, l moduleInfo) *moduleState {
	m := r.previous[key]
	if m == nil {
		m = &moduleState{blockKey: key}
	}
	r.modules[key] = m
	if m.moduleInfo == l {
		return m
	}
	r.unpinBlocks(m)
	old := m.moduleInfo
	m.moduleInfo, old.pid = l, l.pid
	if old == l {
		return m // same content: only its PID has changed or become known
	}
	if old.listed {
		// Versions wrap, so blocks of another version could later pass for current ones.
		r.store.discardSpare(key, func(v variant) bool { return v.version != l.version || old.version == l.version })
	}
	r.newGeneration(m)
	m.fault = l.check()
	if m.fault != nil {
		m.attempts = maxAttempts
	}
	return m
}

// newGeneration marks a module's content as changed.
func (r *Receiver) newGeneration(m *moduleState) {
	r.generation++
	m.generation, m.fault, m.attempts, r.changed = r.generation, nil, 0, true
}

func (r *Receiver) enqueue(m *moduleState) {
	if !m.queued {
		m.queued, r.queue = true, append(r.queue, m)
	}
}

// handleBlock stores a block that may be of use, and queues its module once that may be complete.
func (r *Receiver) handleBlock(pid tsmux.PID, b dsmcc.Block) {
	r.store.countBlock()
	key, v, number := blockKey{download: b.Download, module: b.Module}, variant{pid, b.Version}, uint32(b.Number)
	m := r.modules[key]
	current := m != nil && m.listed && m.version == b.Version && (m.pid == pid || m.pid == 0)
	if current && !m.fits(number, b.Data) {
		return
	}
	a := r.store.find(key, v)
	if a == nil || a.pins == 0 {
		alreadyUsed := current && r.treeKnown && m.exhausted && !m.needed
		if alreadyUsed || !current && r.isOtherService(pid) {
			return
		}
		a = r.store.open(key, v)
	}
	added := r.store.add(a, number, b.Data)
	if !added {
		return
	}
	if current && m.needed && (m.assembly == nil || m.assembly.count() == m.blocks()) {
		r.enqueue(m)
	}
	if a.pins&pinRepair != 0 {
		r.repairAfterBlock(a, number)
	}
}

// processModule pins a module's blocks while it is needed, and decodes it once all have arrived.
func (r *Receiver) processModule(m *moduleState) {
	usable := r.updateNeed(m)
	if m.needed {
		r.pinBlocks(m)
		if usable && m.assembly != nil && m.assembly.count() == m.blocks() {
			r.store.restore(m.assembly)
		}
		if usable && m.assembly != nil && len(m.assembly.blocks) == m.blocks() {
			r.decodeModule(m)
			r.updateNeed(m)
		}
	}
	if !m.needed {
		r.unpinBlocks(m)
		r.finished[m] = true
	}
	r.repairs.markChanged(m.blockKey)
}

// updateNeed works out whether the tree still needs a module, and reports whether its
// content could be used now.
func (r *Receiver) updateNeed(m *moduleState) (usable bool) {
	incomplete, missingDirectory := false, false
	m.needed, m.exhausted = false, m.isDecoded()
	for _, e := range m.entries {
		have, absent := r.status(e)
		m.exhausted = m.exhausted && (have || absent)
		if !e.wanted {
			continue
		}
		if !have && !m.failed() {
			incomplete, missingDirectory = true, missingDirectory || e.isDirectory()
		}
		if e.reread || !have && (!absent || m.fault != nil) {
			m.needed, usable = true, usable || e.current || e.isDirectory()
		}
	}
	m.needed = m.needed && m.listed && !m.failed()
	r.incomplete.put(m, incomplete)
	r.missingDirectory.put(m, missingDirectory)
	return usable
}

// status reports whether an entry has been received in its current version,
// and whether its module has turned out not to hold it.
func (r *Receiver) status(e *entry) (have, absent bool) {
	if !e.module.isDecoded() {
		return false, false
	}
	object, present := e.module.objects[e.ref.Key]
	if !present || object.Kind.IsDirectory() != e.isDirectory() || (object.Kind == biop.File) != (e.ref.Kind == biop.File) {
		return false, true
	}
	return object.Kind != biop.File || r.isDelivered(e), false
}

// pinBlocks pins the assembly of a module's current version, and drops blocks of the wrong size.
func (r *Receiver) pinBlocks(m *moduleState) {
	if m.assembly != nil {
		return
	}
	v := variant{m.pid, m.version}
	for _, a := range r.store.assemblies[m.blockKey] {
		if m.pid == 0 && a.version == m.version && (v.pid == 0 || a.pid == r.selected.pid) {
			v = a.variant
		}
	}
	if v.pid == 0 && m.size > 0 {
		return
	}
	m.assembly = r.store.open(m.blockKey, v)
	r.store.pin(m.assembly, pinWanted)
	r.store.restore(m.assembly)
	for number, b := range m.assembly.blocks {
		if !m.fits(number, b.data) {
			r.store.remove(b)
		}
	}
}

// unpinBlocks makes a module's blocks spare.
func (r *Receiver) unpinBlocks(m *moduleState) {
	if m.assembly != nil {
		r.store.unpin(m.assembly, pinWanted)
	}
	m.assembly, m.needed = nil, false
}

// discard drops all that has been received of a module, and of its parity.
func (r *Receiver) discard(m *moduleState) {
	for _, a := range slices.Clone(r.store.assemblies[m.blockKey]) {
		if a.version == m.version {
			r.store.discard(a)
		}
	}
	r.discardShards(m)
}

func (r *Receiver) blocksHeld(m *moduleState) (blocks int) {
	for _, a := range r.store.assemblies[m.blockKey] {
		if a.version == m.version && (m.pid == 0 || a.pid == m.pid) {
			blocks = max(blocks, a.count())
		}
	}
	return blocks
}

// decodeModule decodes a complete module, expands its directories and delivers its files.
func (r *Receiver) decodeModule(m *moduleState) {
	reread := slices.ContainsFunc(m.entries, func(e *entry) bool { return e.reread })
	content, err := m.content(&r.workspace)
	var objects map[string]biop.Object
	if err == nil {
		if reread {
			r.detectSilentChange(m, content)
		}
		objects, err = m.decode(content)
	}
	// After a fault, the next attempt may yield more.
	retried := m.fault != nil && err == nil
	m.fault = err
	if objects != nil && (retried || !m.isDecoded()) {
		replacedDirectory := r.recordObjects(m, objects)
		if replacedDirectory {
			return
		}
	}
	if err != nil && !reread {
		m.attempts++
	}
	if reread || err != nil {
		r.discard(m)
	}
	// Expanding a directory may add entries of this very module, so it comes first.
	for _, e := range m.entries {
		r.expand(e)
	}
	for _, e := range m.entries {
		if object, ok := objects[e.ref.Key]; ok && object.Kind == biop.File {
			r.deliver(e, object.Content)
		}
	}
}

// detectSilentChange detects content that has changed under an unchanged version.
func (r *Receiver) detectSilentChange(m *moduleState, content []byte) {
	sum := xxhash.Sum64(content)
	if m.isDecoded() && sum != m.sum {
		r.newGeneration(m)
	}
	m.sum = sum
}

// recordObjects records a module's objects. If they replace a directory that is already
// expanded, it asks for a new walk and reports true.
func (r *Receiver) recordObjects(m *moduleState, objects map[string]biop.Object) bool {
	m.objects, m.decoded = make(map[string]objectInfo, len(objects)), m.generation
	for key, object := range objects {
		size := int64(len(object.Content))
		object.Content = nil
		m.objects[key] = objectInfo{object, size}
	}
	replaced := slices.ContainsFunc(m.entries, func(e *entry) bool { return e.expanded })
	r.needsWalk = r.needsWalk || replaced
	return replaced
}

func (r *Receiver) deliver(e *entry, data []byte) {
	if !e.wanted || !e.current || e.ref.Kind != biop.File || r.isDelivered(e) && !e.reread {
		return
	}
	r.delivered[e.path] = e.contentID()
	if r.config.OnFile != nil {
		r.config.OnFile(e.path, data)
	}
}
