package pack

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// distribution is what pip installs as one, such as scikit-learn.
type distribution struct {
	name     string // normalised
	metadata file
	modules  []string // at the top of its site, with folders such as numpy.libs under their first name
	added    bool
}

var (
	separators      = regexp.MustCompile(`[-_.]+`)
	requirementName = regexp.MustCompile(`^[\w.-]+`)

	// usedMetadata is what importlib.metadata is asked for. The other files may name the user's paths.
	usedMetadata = []string{"METADATA", "PKG-INFO", "entry_points.txt", "top_level.txt", "requires.txt"}
)

func normalised(name string) string { return strings.ToLower(separators.ReplaceAllString(name, "_")) }

func readDistributions(site file) (all []*distribution) {
	for _, metadata := range append(site.glob("*.dist-info"), site.glob("*.egg-info")...) {
		name, _, _ := strings.Cut(strings.TrimSuffix(metadata.base(), path.Ext(metadata.path)), "-")
		d := &distribution{name: normalised(name), metadata: metadata}
		for _, line := range append(metadata.join("top_level.txt").lines(), metadata.join("RECORD").lines()...) {
			top := line[:strings.IndexAny(line+"/", "/,")]
			if module := moduleName(top); module != "" && top != metadata.base() && path.Ext(top) != ".pth" {
				d.modules = appendNew(d.modules, module)
			}
		}
		if len(d.modules) == 0 {
			d.modules = []string{d.name}
		}
		all = append(all, d)
	}
	return all
}

// requirements lists the distributions that it needs without any extra.
func (d *distribution) requirements() (names []string) {
	for _, line := range d.metadata.join("METADATA").lines() {
		if line == "" { // the description follows
			break
		}
		requirement, ok := strings.CutPrefix(line, "Requires-Dist: ")
		if _, marker, _ := strings.Cut(requirement, ";"); ok && !strings.Contains(marker, "extra") {
			names = append(names, requirementName.FindString(requirement))
		}
	}
	optional := false
	for _, line := range d.metadata.join("requires.txt").lines() {
		if strings.HasPrefix(line, "[") {
			optional = !strings.HasPrefix(line, "[:")
		} else if line != "" && !optional {
			names = append(names, requirementName.FindString(line))
		}
	}
	return names
}

func (py *python) distribution(name string) *distribution {
	name = normalised(name)
	for _, d := range py.distributions {
		if d.name == name {
			return d
		}
	}
	return nil
}

// addInstalled adds the distributions that a module belongs to, or else the module alone.
func (py *python) addInstalled(site file, module string) (err error) {
	for _, d := range py.distributions {
		if d.metadata.dir() == site && slices.Contains(d.modules, module) {
			err = errors.Join(err, py.addDistribution(d))
		}
	}
	return errors.Join(err, py.addWhole(module, site, py.entriesOf(site, module)))
}

func (py *python) addWhole(layer string, site file, entries []string) (err error) {
	py.moveToSite(site, entries)
	for _, name := range entries {
		top := site.join(name)
		if err == nil && !py.added[top] && !isUnneeded(top) && top.exists() && path.Ext(name) != ".egg-info" {
			py.added[top] = true
			err = py.addCode(layer, top, isUnneeded)
		}
	}
	return err
}

func (py *python) addDistribution(d *distribution) error {
	if d.added {
		return nil
	}
	d.added = true
	site := d.metadata.dir()
	var entries []string
	for _, module := range d.modules {
		entries = append(entries, py.entriesOf(site, module)...)
	}
	py.moveToSite(site, []string{d.metadata.base()})
	err := errors.Join(py.addWhole(d.name, site, entries),
		py.addCode(d.name, d.metadata, func(f file) bool { return !slices.Contains(usedMetadata, f.base()) }))
	for _, name := range d.requirements() {
		if required := py.distribution(name); required != nil && err == nil {
			err = py.addDistribution(required)
		}
	}
	for _, module := range d.modules {
		if err == nil && !isUnneeded(site.join(module)) {
			_, err = py.addImport(importStatement{module: []string{module}}, "")
		}
	}
	return err
}
