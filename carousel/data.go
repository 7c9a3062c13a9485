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
	var modules []*mounted
	names, ambiguous := map[string]bool{}, false
	for _, x := range r.dataIndexes() {
		for _, module := range x.Modules {
			if of := (subject{download: x.Download, module: module.ID}); r.modules[of] == nil {
				l := newListing(x, module, x.pid, dsmcc.ParseAttributes(module.Info))
				l.opaque = true
				modules = append(modules, r.attach(of, l))
				ambiguous, names[l.Name] = ambiguous || l.Name != "" && names[l.Name], true
			}
		}
	}
	root := &entry{}
	for _, m := range modules {
		// A name given twice shows that the names are labels, and not paths.
		path := strings.TrimLeft(m.Name, "/")
		if ambiguous || !usablePath(path) {
			path = fmt.Sprintf("%08x/%04x.bin", m.download, m.module)
		}
		r.enter(&entry{path: path, parent: root, module: m, ref: biop.Reference{Kind: biop.File}, current: true})
	}
}

func (r *Receiver) dataIndexes() (indexes []*index) {
	if r.home.dsi == nil {
		return r.home.diis
	}
	groups, ok := r.home.dsi.Groups()
	if !ok {
		return r.home.diis
	}
	for _, group := range groups {
		x := r.groupIndex(group.Transaction)
		if x != nil && !slices.Contains(indexes, x) {
			indexes = append(indexes, x)
		} else if x == nil && group.Size > 0 {
			r.unlisted = append(r.unlisted, fmt.Sprintf("%08x", uint32(group.Transaction)))
		}
	}
	return indexes
}

// groupIndex returns the DII of a group, or its successor that the DSI has yet to name.
func (r *Receiver) groupIndex(transaction dsmcc.Transaction) (found *index) {
	for _, t := range append([]*track{r.home}, r.catalog.tracks...) {
		if t != r.home && (found != nil || t.dsi != nil || !r.programs.together(r.home.pid, t.pid)) {
			continue
		}
		for _, x := range t.diis {
			if x.Transaction == transaction {
				return x
			}
			if t == r.home && x.Transaction.Identification() == transaction.Identification() {
				found = x
			}
		}
	}
	return found
}
