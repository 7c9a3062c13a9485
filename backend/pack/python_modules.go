package pack

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// moduleDir is a directory that Python searches for modules.
type moduleDir struct {
	file
	kind moduleKind
}

// moduleKind decides how much is packed for an import.
type moduleKind int

const (
	standard  moduleKind = iota // it is in the image already
	installed                   // all of its distribution
	sibling                     // beside a script: only code, since the user's other files may be secret
	editable                    // the same, from elsewhere
)

// startsOthers matches the ways in which a script starts another program.
var startsOthers = regexp.MustCompile(`\b(subprocess|multiprocessing|ProcessPoolExecutor|os\.(system|popen|exec|spawn|posix_spawn))`)

func moduleName(fileName string) string {
	name, _, _ := strings.Cut(fileName, ".")
	return name
}

// addScript adds what a script imports.
func (py *python) addScript(script file, layer string) error {
	py.search = slices.Insert(py.search, 0, moduleDir{script.dir(), sibling})
	return py.scan(script, layer)
}

// scan follows the imports of a module. For the user's own, which has a layer, it follows them all. For an
// installed one it follows those that run on import: the rest are optional, or declared as requirements.
func (py *python) scan(module file, ownLayer string) error {
	if py.scanned[module] || path.Ext(module.path) != ".py" && ownLayer == "" || isLibraryName(module.base()) {
		return nil
	}
	py.scanned[module] = true
	text, err := module.read(maxText)
	if err != nil {
		return err
	}
	if ownLayer != "" && startsOthers.Match(text) {
		py.needsRoot = true
	}
	for _, statement := range parseImports(text) {
		if statement.deferred && ownLayer == "" {
			continue
		}
		if statement.level == 0 {
			_, err = py.addImport(statement, ownLayer)
		} else {
			err = py.descend([]file{module.join(strings.Repeat("../", statement.level))}, statement.module, statement.names, ownLayer)
		}
		if err != nil {
			return err
		}
	}
	return py.ctx.Err()
}

// addByName adds a module, or a distribution by the name that pip knows.
func (py *python) addByName(name string) (found bool, err error) {
	if d := py.distribution(name); d != nil {
		return true, py.addDistribution(d)
	}
	return py.addImport(importStatement{module: strings.Split(name, ".")}, name)
}

func (py *python) addImport(statement importStatement, ownLayer string) (found bool, err error) {
	dirs := py.findTop(statement.module[0], ownLayer != "")
	for _, dir := range dirs {
		err = errors.Join(err, py.addFrom(dir, statement, ownLayer))
	}
	return len(dirs) > 0, err
}

// findTop returns the first directory that has a module, or else all that have a part of a namespace package.
func (py *python) findTop(name string, withSiblings bool) (dirs []moduleDir) {
	for _, dir := range py.search {
		if dir.kind == sibling && !withSiblings {
			continue
		}
		code, folder := py.lookIn(dir.file, name)
		if code.sys != nil {
			return []moduleDir{dir}
		} else if folder.sys != nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// lookIn returns the file that runs when a module is imported, and a package's folder. Either may be zero.
func (py *python) lookIn(dir file, name string) (code, folder file) {
	for _, entry := range py.entriesOf(dir, name) {
		switch {
		case entry == name && dir.join(entry).isDir():
			folder = dir.join(entry)
		case strings.HasSuffix(entry, ".so"), entry == name+".py" && code.sys == nil:
			code = dir.join(entry)
		}
	}
	if folder.sys == nil {
		return code, folder
	}
	if initial, _ := py.lookIn(folder, "__init__"); initial.sys != nil || code.sys == nil {
		return initial, folder
	}
	return code, file{}
}

// entriesOf returns the entries of a directory that belong to a module's name.
func (py *python) entriesOf(dir file, name string) (entries []string) {
	if _, known := py.listings[dir]; !known {
		py.listings[dir] = dir.list()
	}
	for _, entry := range py.listings[dir] {
		if moduleName(entry) == name && name != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (py *python) addFrom(dir moduleDir, statement importStatement, ownLayer string) error {
	top := statement.module[0]
	switch dir.kind {
	case standard:
		return py.addRarelyUsed(top, ownLayer != "")
	case installed:
		if err := py.addInstalled(dir.file, top); err != nil {
			return err
		}
		ownLayer = ""
	case editable:
		py.moveToSite(dir.file, py.entriesOf(dir.file, top))
		ownLayer = top
	case sibling:
	}
	return py.descend([]file{dir.file}, statement.module, statement.names, ownLayer)
}

func (py *python) addRarelyUsed(name string, byUser bool) (err error) {
	if !byUser || !slices.Contains(rarelyUsed, name) {
		return nil
	}
	names := []string{name}
	if name == "tkinter" || name == "turtle" {
		names = append(names, "tkinter", "_tkinter")
	}
	for _, dir := range []file{py.stdlib, py.stdlib.join("lib-dynload")} {
		for _, module := range names {
			for _, entry := range py.entriesOf(dir, module) {
				err = errors.Join(err, py.addCode(name, dir.join(entry), isUnneeded))
			}
		}
	}
	return err
}

func (py *python) moveToSite(dir file, entries []string) {
	for _, entry := range entries {
		py.move(dir.join(entry), path.Join(py.site, entry))
	}
}

// descend adds and scans each module on a dotted path, and then those of names that are modules.
func (py *python) descend(dirs []file, module, names []string, ownLayer string) error {
	if len(module) == 0 {
		for _, name := range names {
			if err := py.descend(dirs, []string{name}, nil, ownLayer); err != nil {
				return err
			}
		}
		return nil
	}
	var folders []file
	for _, dir := range dirs {
		code, folder := py.lookIn(dir, module[0])
		if folder.sys != nil {
			folders = append(folders, folder)
		}
		if err := py.addModule(code, folder, ownLayer); err != nil {
			return err
		}
	}
	return py.descend(folders, module[1:], names, ownLayer)
}

// addModule adds even an installed module, which may be among the tests that its package was packed without.
func (py *python) addModule(code, folder file, ownLayer string) error {
	if code.sys == nil || py.scanned[code] {
		return nil
	}
	top, layer := code, ownLayer
	if ownLayer == "" {
		layer = "imported tests"
	} else if folder.sys != nil {
		top = folder // for the modules that it imports by computed names
	}
	var modules []file
	err := py.walk(layer, top, isNoCode, func(e entry) error {
		modules = append(modules, e.from)
		return py.addCodeFile(e)
	})
	for i := 0; i < len(modules) && err == nil; i++ {
		err = py.scan(modules[i], ownLayer)
	}
	py.scanned[code] = true
	return err
}

func isNoCode(f file) bool {
	return isUnneeded(f) || path.Ext(f.path) != ".py" && !isLibraryName(f.base()) && !f.join("__init__.py").exists()
}
