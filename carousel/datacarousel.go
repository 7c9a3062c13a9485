package carousel

import (
	"fmt"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
)

// walkData makes a tree of a data carousel, in which each module is a file.
func (r *Receiver) walkData() {
	var modules []*moduleState
	names, ambiguous := map[string]bool{}, false
	for _, dii := range r.dataDIIs() {
		for _, module := range dii.Modules {
			if key := (blockKey{download: dii.Download, module: module.ID}); r.modules[key] == nil {
				l := newModuleInfo(dii, module, dii.pid, dsmcc.ParseAttributes(module.Info))
				l.wholeFile = true
				modules = append(modules, r.addModule(key, l))
				ambiguous, names[l.Name] = ambiguous || l.Name != "" && names[l.Name], true
			}
		}
	}
	root := &entry{}
	for _, m := range modules {
		// If a name occurs twice, the names are labels and cannot serve as paths.
		path := strings.TrimLeft(m.Name, "/")
		if ambiguous || !usablePath(path) {
			path = fmt.Sprintf("%08x/%04x.bin", m.download, m.module)
		}
		r.addEntry(&entry{path: path, parent: root, module: m, ref: biop.Reference{Kind: biop.File}, current: true})
	}
}

func (r *Receiver) dataDIIs() (diis []*receivedDII) {
	if r.selected.dsi == nil {
		return r.selected.diis
	}
	groups, ok := r.selected.dsi.Groups()
	if !ok {
		return r.selected.diis
	}
	for _, group := range groups {
		dii := r.groupDII(group.Transaction)
		if dii != nil && !slices.Contains(diis, dii) {
			diis = append(diis, dii)
		} else if dii == nil && group.Size > 0 {
			r.unlisted = append(r.unlisted, fmt.Sprintf("%08x", uint32(group.Transaction)))
		}
	}
	return diis
}

// groupDII returns the DII of a group, or a newer version that the DSI does not name yet.
func (r *Receiver) groupDII(transaction dsmcc.Transaction) (found *receivedDII) {
	for _, p := range append([]*pidSignalling{r.selected}, r.signalling.pids...) {
		if p != r.selected && (found != nil || p.dsi != nil || !r.programs.sameService(r.selected.pid, p.pid)) {
			continue
		}
		for _, dii := range p.diis {
			if dii.Transaction == transaction {
				return dii
			}
			if p == r.selected && dii.Transaction.Identification() == transaction.Identification() {
				found = dii
			}
		}
	}
	return found
}
