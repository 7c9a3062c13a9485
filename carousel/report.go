package carousel

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/tsmux"
)

// Report describes the tree on air.
type Report struct {
	Files, Modules int
	// Changed counts the modules that the latest update gave a new version.
	Changed int
	// Bytes is the size of the files, and BytesOnAir that of the modules.
	Bytes, BytesOnAir int64
	// Warnings names what the format carries but the profile advises against.
	Warnings []string
}

// What the DVB profile, on which HbbTV, MHP and Ginga build, advises.
const (
	advisedBindings = 512
	advisedPathSize = 254
	advisedBlocks   = 255
)

// warningSet collects warnings: the first of each kind, and a count of the rest.
type warningSet struct {
	texts  []string
	counts map[string]int
	kinds  []string
}

func (f *warningSet) addf(format string, args ...any) {
	if f.counts == nil {
		f.counts = map[string]int{}
	}
	f.counts[format]++
	if f.counts[format] == 1 {
		f.kinds, f.texts = append(f.kinds, format), append(f.texts, fmt.Sprintf(format, args...))
	}
}

func (f *warningSet) list() (list []string) {
	for i, text := range f.texts {
		if more := f.counts[f.kinds[i]] - 1; more > 0 {
			text += fmt.Sprintf(" (and %d more like it)", more)
		}
		list = append(list, text)
	}
	slices.Sort(list)
	return list
}

func (f *warningSet) checkObject(name string, bindings int) {
	if bindings > advisedBindings {
		f.addf("directory %q has %d entries, and the DVB profile advises at most %d", "/"+name, bindings, advisedBindings)
	}
	if len(name) > advisedPathSize {
		f.addf("path %q has %d bytes, and the DVB profile advises at most %d", name, len(name), advisedPathSize)
	}
}

func (e *snapshot) report(c Config, ait tsmux.AIT) Report {
	r := Report{Modules: len(e.modules), Changed: len(e.changed)}
	var warnings warningSet
	for _, m := range e.modules {
		r.BytesOnAir += int64(m.len())
		if m.blocks() > advisedBlocks {
			warnings.addf("%q needs %d blocks, and some receivers fail above %d", "/"+m.objects[0].Path, m.blocks(), advisedBlocks)
		}
		for _, o := range m.objects {
			warnings.checkObject(o.Path, len(o.children))
			if o.kind == biop.File {
				r.Files++
				r.Bytes += int64(o.contentSize())
			}
		}
	}
	if diis := len(e.messages) - 1; diis > 1 {
		warnings.addf("%d modules need %d DIIs, and some receivers follow only one", len(e.modules), diis)
	}
	if c.Profile == SSU {
		r.Warnings = e.updateWarnings(c)
	}
	if c.Profile == Generic || c.Profile == SSU {
		return r
	}
	for _, app := range ait.Applications {
		if file := entryFile(ait, app); file != "" && e.tree[file] == nil {
			warnings.addf("the application starts with %q, which is not in the tree", file)
		}
	}
	r.Warnings = warnings.list()
	return r
}

// entryFile returns the file that an application in the carousel starts with.
func entryFile(ait tsmux.AIT, app tsmux.Application) string {
	location := ait.Locate(app)
	switch {
	case !location.InCarousel:
		return ""
	case ait.Type == tsmux.AppTypeDVBJ:
		return strings.ReplaceAll(location.Entry, ".", "/") + ".class"
	}
	if query := strings.IndexAny(location.Entry, "?#"); query >= 0 {
		return path.Clean(location.Entry[:query])
	}
	return path.Clean(location.Entry)
}
