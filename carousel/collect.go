package carousel

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// attach puts a module into the tree, with what was known of it before.
func (r *Receiver) attach(of subject, l listing) *mounted {
	m := r.former[of]
	if m == nil {
		m = &mounted{subject: of}
	}
	r.modules[of] = m
	if m.listing == l {
		return m
	}
	r.release(m)
	old := m.listing
	m.listing, old.pid = l, l.pid
	if old == l {
		return m // only the way to it has become clearer
	}
	if old.listed {
		// Versions wrap, so blocks of any other must not stay around.
		r.store.emptyIf(of, func(v variant) bool { return v.version != l.version || old.version == l.version })
	}
	r.renew(m)
	if m.fault = l.check(); m.fault != nil {
		m.attempts = maxAttempts
	}
	return m
}

func (r *Receiver) renew(m *mounted) {
	r.generation++
	m.generation, m.fault, m.attempts, r.changed = r.generation, nil, 0, true
}

func (r *Receiver) enqueue(m *mounted) {
	if !m.queued {
		m.queued, r.queue = true, append(r.queue, m)
	}
}

func (r *Receiver) takeBlock(pid tsmux.PID, b dsmcc.Block) {
	of, v, number := subject{download: b.Download, module: b.Module}, variant{pid, b.Version}, uint32(b.Number)
	m := r.modules[of]
	current := m != nil && m.listed && m.version == b.Version && (m.pid == pid || m.pid == 0)
	if current && !m.fits(number, b.Data) {
		return
	}
	a := r.store.find(of, v)
	if a == nil || a.pins == 0 {
		if current && r.settled && m.spent && !m.needed || !current && r.isForeign(pid) {
			return
		}
		a = r.store.open(of, v)
	}
	if !r.store.add(a, number, b.Data) {
		return
	}
	if current && m.needed && (m.assembly == nil || len(m.assembly.blocks) == m.blocks()) {
		r.enqueue(m)
	}
	if a.pins&pinRepair != 0 {
		r.repairAfterBlock(a, number)
	}
}

// attend collects a module's blocks while they are needed, and opens it once they are all there.
func (r *Receiver) attend(m *mounted) {
	if usable := r.assess(m); m.needed {
		r.collect(m)
		if usable && m.assembly != nil && len(m.assembly.blocks) == m.blocks() {
			r.open(m)
			r.assess(m)
		}
	}
	if !m.needed {
		r.release(m)
		r.finished[m] = true
	}
	r.repairs.touch(m.subject)
}

// assess works out what the tree wants of a module, and reports whether its
// content could be put to use now.
func (r *Receiver) assess(m *mounted) (usable bool) {
	lacking, hidesNames := false, false
	m.needed, m.spent = false, m.isRead()
	for _, e := range m.entries {
		have, absent := r.status(e)
		m.spent = m.spent && (have || absent)
		if !e.wanted {
			continue
		}
		if !have && !m.givenUp() {
			lacking, hidesNames = true, hidesNames || e.isDirectory()
		}
		if e.reread || !have && (!absent || m.fault != nil) {
			m.needed, usable = true, usable || e.current || e.isDirectory()
		}
	}
	m.needed = m.needed && m.listed && !m.givenUp()
	r.lacking.put(m, lacking)
	r.hidingNames.put(m, hidesNames)
	return usable
}

// status reports whether an entry has been received in its current version,
// and whether its module has turned out not to hold it.
func (r *Receiver) status(e *entry) (have, absent bool) {
	if !e.module.isRead() {
		return false, false
	}
	object, present := e.module.objects[e.ref.Key]
	if !present || object.Kind.IsDirectory() != e.isDirectory() || (object.Kind == biop.File) != (e.ref.Kind == biop.File) {
		return false, true
	}
	return object.Kind != biop.File || r.isDelivered(e), false
}

func (r *Receiver) collect(m *mounted) {
	if m.assembly != nil {
		return
	}
	v := variant{m.pid, m.version}
	for _, a := range r.store.assemblies[m.subject] {
		if m.pid == 0 && a.version == m.version && (v.pid == 0 || a.pid == r.home.pid) {
			v = a.variant
		}
	}
	if v.pid == 0 && m.size > 0 {
		return
	}
	m.assembly = r.store.open(m.subject, v)
	r.store.pin(m.assembly, pinWanted)
	for number, b := range m.assembly.blocks {
		if !m.fits(number, b.data) {
			r.store.remove(b)
		}
	}
}

// release makes a module's blocks spare.
func (r *Receiver) release(m *mounted) {
	if m.assembly != nil {
		r.store.unpin(m.assembly, pinWanted)
	}
	m.assembly, m.needed = nil, false
}

// discard drops all that has been received of a module, and of its parity.
func (r *Receiver) discard(m *mounted) {
	for _, a := range slices.Clone(r.store.assemblies[m.subject]) {
		if a.version == m.version {
			r.store.empty(a)
		}
	}
	r.discardShards(m)
}

func (r *Receiver) blocksHeld(m *mounted) (blocks int) {
	for _, a := range r.store.assemblies[m.subject] {
		if a.version == m.version && (m.pid == 0 || a.pid == m.pid) {
			blocks = max(blocks, len(a.blocks))
		}
	}
	return blocks
}

// open decodes a complete module, and hands on its directories and files.
func (r *Receiver) open(m *mounted) {
	reread := slices.ContainsFunc(m.entries, func(e *entry) bool { return e.reread })
	content, err := m.content(&r.workspace)
	var objects map[string]biop.Object
	if err == nil {
		if reread {
			r.compare(m, content)
		}
		objects, err = m.decode(content)
	}
	// After a fault, the next attempt may yield more.
	retried := m.fault != nil && err == nil
	if m.fault = err; objects != nil && (retried || !m.isRead()) && r.learn(m, objects) {
		return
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

// compare notices content that has changed under an unchanged version.
func (r *Receiver) compare(m *mounted, content []byte) {
	sum := xxhash.Sum64(content)
	if m.isRead() && sum != m.sum {
		r.renew(m)
	}
	m.sum = sum
}

// learn notes what a module holds, and reports whether that outdates the tree.
func (r *Receiver) learn(m *mounted, objects map[string]biop.Object) bool {
	m.objects, m.read = make(map[string]described, len(objects)), m.generation
	for key, object := range objects {
		size := int64(len(object.Content))
		object.Content = nil
		m.objects[key] = described{object, size}
	}
	replaced := slices.ContainsFunc(m.entries, func(e *entry) bool { return e.expanded })
	r.outdated = r.outdated || replaced
	return replaced
}

func (r *Receiver) deliver(e *entry, data []byte) {
	if !e.wanted || !e.current || e.ref.Kind != biop.File || r.isDelivered(e) && !e.reread {
		return
	}
	r.delivered[e.path] = e.edge()
	if r.config.OnFile != nil {
		r.config.OnFile(e.path, data)
	}
}
