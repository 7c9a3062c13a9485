package pack

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/internal/images/archive"
)

// addWith adds programs first, so that a Python among them is there for its packages.
// The order in which the user gave them makes no difference.
func (p *packer) addWith(names []string) error {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	programs := map[string]bool{}
	for _, name := range names {
		f, ok := p.locateProgram(name)
		if !ok {
			continue
		}
		programs[name], p.needsRoot = true, true
		if _, err := p.addToPath(f, 1); err != nil {
			return fmt.Errorf("--with %s: %w", name, err)
		}
	}
	for _, name := range names {
		found, err := p.addOther(name, programs[name])
		if err != nil {
			return fmt.Errorf("--with %s: %w", name, err)
		} else if !found && !programs[name] {
			return fmt.Errorf("--with %s: %s has no such file or folder, program on the PATH, library or Python package; install it, or give its path", name, p.sys)
		}
	}
	return nil
}

func (p *packer) locateProgram(name string) (file, bool) {
	f, exists := p.locate(name)
	if !exists || name == "" {
		if strings.Contains(name, "/") {
			return f, false
		}
		return p.sys.lookPath(name)
	}
	if filepath.IsAbs(name) && f.isPrivate() && !f.within(p.host.at("/tmp")) {
		p.move(f, f.path) // tasks will ask for it by this path
	}
	start, _ := f.read(maxFirstLine) // a folder has none
	if !bytes.HasPrefix(start, []byte(elfMagic)) {
		return f, isScript(strings.TrimSuffix(f.path, ".py"), start) // without a #! line that is a module
	}
	return f, f.isExecutable() && !isLibraryName(f.base())
}

func isLibraryName(name string) bool {
	return strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.")
}

// addOther adds files, a Python package or a library. A package may have a program's name.
func (p *packer) addOther(name string, isProgram bool) (found bool, err error) {
	if f, exists := p.locate(name); exists && name != "" {
		if isProgram {
			return true, nil
		}
		return true, p.addFiles(f)
	}
	if strings.Contains(name, "/") {
		return false, nil
	}
	for _, py := range p.pythons {
		if found, err := py.addByName(name); found || err != nil {
			return found, err
		}
	}
	if !isLibraryName(name) || p.main.loader.sys == nil {
		return false, nil
	}
	err = p.main.load(name, loading{object: &object{needed: []string{name}}, file: p.main.loader, origin: p.main.loader.dir()})
	if errors.Is(err, errNoLibrary) {
		return false, nil
	}
	return true, err
}

// addFiles adds a file or folder byte for byte, with the libraries and packages that its code needs.
func (p *packer) addFiles(top file) error {
	layer := top.base()
	omit := func(f file) bool {
		hidden := !p.hiddenToo && archive.IsHidden(f.base())
		if hidden {
			p.hidden = append(p.hidden, f)
		}
		return hidden || f.base() == "__pycache__"
	}
	var files []entry
	err := p.walk(layer, top, omit, func(e entry) error {
		files = append(files, e)
		return p.put(e)
	})
	for i := 0; i < len(files) && err == nil; i++ {
		err = p.addNeedsOf(files[i], top)
	}
	return err
}

func (p *packer) addNeedsOf(e entry, top file) error {
	if path.Ext(e.name) == ".py" && len(p.pythons) > 0 {
		return p.pythons[0].scan(e.from, e.layer)
	}
	if e.mode&0o111 == 0 && !isLibraryName(e.from.base()) {
		return nil
	}
	o, err := e.from.readObject()
	if err != nil {
		return nil //nolint:nilerr // it is a script, or data
	}
	if e.from == top.real() {
		p.libraryPath = appendNew(p.libraryPath, p.pathOf(top.dir().real()))
	}
	return p.main.open(e.layer, e.from, o)
}
