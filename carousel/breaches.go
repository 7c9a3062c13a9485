package carousel

import (
	"maps"
	"slices"

	"github.com/oddci/oddci/carousel/internal/field"
	"github.com/oddci/oddci/tsmux"
)

// breaches checks the tree as received against the DVB profile's limits.
func (r *Receiver) breaches() []string {
	if r.home.root == nil {
		return nil
	}
	var found findings
	if id, ok := r.programs.carouselID(r.home.pid); ok && id != r.home.root.Carousel {
		found.addf("the PMT announces carousel id %d, and the DSI has %d", id, r.home.root.Carousel)
	}
	checked := map[*mounted]bool{}
	for _, path := range slices.Sorted(maps.Keys(r.entries)) {
		e := r.entries[path]
		m := e.module
		if m == nil {
			continue
		}
		found.checkObject(path, len(m.objects[e.ref.Key].Bindings))
		if size := len(e.ref.Key); size == 0 || size > advisedKeySize {
			found.addf("%q has a key of %d bytes, and the DVB profile allows 1 to %d", "/"+path, size, advisedKeySize)
		}
		if checked[m] {
			continue
		}
		checked[m] = true
		if len(m.objects) > 1 && m.inflatedSize() > maxSharedSize {
			found.addf("module 0x%04X has %d objects in %d bytes, and the DVB profile allows %d bytes for more than one",
				m.module, len(m.objects), m.inflatedSize(), maxSharedSize)
		}
		if m.module > maxModuleID {
			found.addf("module id 0x%04X is reserved", m.module)
		}
	}
	return found.list()
}

func (ps programs) carouselID(pid tsmux.PID) (uint32, bool) {
	for _, p := range ps {
		for _, c := range p.Components {
			if data, ok := c.Descriptors.Find(tsmux.TagCarouselIdentifier); ok && c.PID == pid {
				return field.NewReader(data).U32(), true
			}
		}
	}
	return 0, false
}
