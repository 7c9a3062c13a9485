package pack

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/oddci/oddci/internal/images/archive"
)

// pythonLinks has the names of a Python that is not the system's.
const pythonLinks = "/usr/local/bin"

var (
	pythonName = regexp.MustCompile(`^python([23](\.\d+t?)?)?$`)

	// rarelyUsed is what the standard library has only for a script that imports it.
	rarelyUsed = []string{"test", "idlelib", "tkinter", "_tkinter", "turtle", "turtledemo", "ensurepip", "pydoc_data"}
	// forBuilding are the extensions of files that only compilers read.
	forBuilding = []string{".a", ".o", ".c", ".cpp", ".h", ".hpp", ".pxd", ".pyx", ".pxi", ".f", ".f90"}
)

// python is an installation of Python, or a virtual environment. In the image its packages
// all lie in the installation's own directory of them, so no setting is needed to find them.
type python struct {
	*packer
	executable file // the installation's
	venv       file // zero without one
	stdlib     file
	site       string // in the image
	linker     *linker
	identity   string // of the interpreter that compiles; empty if none can

	search        []moduleDir
	distributions []*distribution
	added         map[file]bool // installed packages
	scanned       map[file]bool
	listings      map[file][]string
}

func (p *packer) addPython(named file) (command, error) {
	name := named.base()
	named, err := p.behindShim(named)
	if err != nil {
		return command{}, err
	}
	py := &python{packer: p, executable: named.real(), added: map[file]bool{}, scanned: map[file]bool{}, listings: map[file][]string{}}
	settings := py.findVenv(named)
	known := slices.IndexFunc(p.pythons, func(other *python) bool { return other.executable == py.executable && other.venv == py.venv })
	if known >= 0 {
		py = p.pythons[known]
	} else if err := py.addRuntime(settings); err != nil {
		return command{}, err
	}
	inImage := p.pathOf(py.executable)
	if named.isPrivate() || py.venv.sys != nil || named.base() != name {
		err = p.putLink(name, path.Join(pythonLinks, name), inImage)
	} else {
		_, err = p.follow(name, named)
	}
	return command{program: inImage, args: []string{inImage}, python: py}, err
}

// behindShim asks a script of pyenv, asdf or their like which Python it starts. Only it can tell.
func (p *packer) behindShim(named file) (file, error) {
	start, err := named.read(maxFirstLine)
	if err != nil || !named.sys.isHost() || !shebang.Match(start) && named.dir().base() != "shims" {
		return named, err
	}
	answer, err := exec.CommandContext(p.ctx, named.path, "-E", "-s", "-c", "import sys; print(sys.executable)").Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(failed.Stderr))
	}
	if err != nil {
		return named, fmt.Errorf("%q does not start Python: %w", named, err)
	}
	return p.host.named(strings.TrimSpace(string(answer))), nil
}

// findVenv returns the settings of the virtual environment that an executable is in, if any.
func (py *python) findVenv(named file) map[string]string {
	venv, settings := named.dir().real().dir(), map[string]string{}
	for _, line := range venv.join("pyvenv.cfg").lines() {
		key, value, _ := strings.Cut(line, "=")
		py.venv, settings[strings.TrimSpace(key)] = venv, strings.TrimSpace(value)
	}
	if py.venv.sys == nil || !py.executable.within(venv) {
		return settings
	}
	for _, dir := range venv.join("lib").glob("python*") { // the environment has a copy of the executable
		if original := venv.sys.at(path.Join("/", settings["home"], dir.base())); original.exists() {
			py.executable = original.real()
		}
	}
	return settings
}

// findStdlib looks upwards for os.py, as Python does.
func (py *python) findStdlib() (prefix file, err error) {
	pattern := py.executable.base()
	if !strings.Contains(pattern, ".") {
		pattern += "*"
	}
	for prefix = py.executable.dir(); prefix.path != "/"; {
		prefix = prefix.dir()
		for _, dir := range append(prefix.join("lib").glob(pattern), prefix.join("lib64").glob(pattern)...) {
			if dir.join("os.py").exists() {
				py.stdlib = dir.real()
				return prefix, nil
			}
		}
	}
	return prefix, fmt.Errorf("the standard library of %q is in no lib directory above it; use a Python that is installed whole", py.executable)
}

// addRuntime adds the whole standard library, so that every script for this Python shares its layers.
func (py *python) addRuntime(venvSettings map[string]string) (err error) {
	prefix, err := py.findStdlib()
	if err != nil {
		return err
	}
	if prefix.isPrivate() {
		py.move(prefix, pythonDir+strings.Repeat("+", len(py.pythons)))
	}
	py.pythons = append(py.pythons, py)
	layer := py.stdlib.base()
	if py.linker, _, err = py.addExecutable(layer, py.executable); err != nil {
		return err
	}
	if err := py.identify(); err != nil {
		return err
	}
	err = py.addCode(layer, py.stdlib, func(f file) bool {
		name := moduleName(f.base())
		atTop := f.dir() == py.stdlib || f.dir().base() == "lib-dynload"
		return atTop && (slices.Contains(rarelyUsed, name) || strings.HasPrefix(name, "_test") || strings.HasPrefix(name, "config-") || name == "site-packages") ||
			name == "test" || isUnneeded(f)
	})
	if sh := py.sys.at("/bin/sh"); err == nil && sh.exists() { // for subprocess and os.system
		_, err = py.addProgram(sh, 1)
	}
	py.findSearchPath(prefix, venvSettings)
	return err
}

// findSearchPath lists the directories of sys.path, by the rules of the module site.
func (py *python) findSearchPath(prefix file, venvSettings map[string]string) {
	version := py.stdlib.base()
	sites := []file{py.stdlib.join("site-packages"), prefix.join("lib", version, "site-packages")}
	py.site = py.pathOf(sites[0])
	if text, _ := py.stdlib.join("site.py").read(maxText); bytes.Contains(text, []byte("dist-packages")) { // Debian's
		sites = []file{prefix.join("local/lib", version, "dist-packages"), prefix.join("lib/python3/dist-packages")}
		py.site = py.pathOf(sites[1])
	} else if prefix.path == "/usr" {
		sites = append([]file{prefix.join("local/lib64", version, "site-packages"), prefix.join("local/lib", version, "site-packages")}, sites...)
	}
	if home := py.sys.getenv("HOME"); py.sys.isHost() && home != "" {
		sites = slices.Insert(sites, 0, py.host.named(home).join(".local/lib", version, "site-packages"))
	}
	if py.venv.sys != nil {
		if !strings.EqualFold(venvSettings["include-system-site-packages"], "true") {
			sites = nil
		}
		sites = append([]file{py.venv.join("lib", version, "site-packages"), py.venv.join("lib64", version, "site-packages")}, sites...)
	}

	for _, dir := range py.sys.dirs(py.sys.getenv("PYTHONPATH")) {
		py.addToSearch(dir, len(dir.glob("*.dist-info")) > 0)
	}
	py.search = append(py.search, moduleDir{py.stdlib, standard}, moduleDir{py.stdlib.join("lib-dynload"), standard})
	for _, site := range sites {
		py.addToSearch(site, true)
		for _, dir := range pathFiles(site) {
			py.addToSearch(dir, len(dir.glob("*.dist-info")) > 0)
		}
	}
}

func (py *python) addToSearch(dir file, isSite bool) {
	added := moduleDir{dir.real(), editable}
	if isSite {
		added.kind = installed
	}
	if !dir.isDir() || slices.Contains(py.search, added) {
		return
	}
	py.search = append(py.search, added)
	if isSite {
		py.distributions = append(py.distributions, readDistributions(added.file)...)
	}
}

// editableMapping matches where setuptools' import hook has a package that was installed with pip install -e.
var editableMapping = regexp.MustCompile(`'\w+': '(/[^']+)'`)

// pathFiles returns the directories that a site's .pth files add.
func pathFiles(site file) (dirs []file) {
	for _, list := range site.glob("*.pth") {
		for _, line := range list.lines() {
			if path.IsAbs(line) {
				dirs = append(dirs, site.sys.at(line))
			} else if line != "" && line[0] != '#' && !strings.HasPrefix(line, "import ") {
				dirs = append(dirs, site.join(line))
			}
		}
	}
	for _, hook := range site.glob("__editable__*_finder.py") {
		for _, match := range editableMapping.FindAllStringSubmatch(strings.Join(hook.lines(), "\n"), -1) {
			dirs = append(dirs, site.sys.at(match[1]).dir())
		}
	}
	return dirs
}

// isUnneeded reports whether no task needs a part of a package. Documentation that is
// a package itself stays, because some libraries import theirs.
func isUnneeded(f file) bool {
	switch name := f.base(); name {
	case "__pycache__", "tests":
		return true
	case "doc", "docs":
		return !f.join("__init__.py").exists()
	default:
		return archive.IsHidden(name) || slices.Contains(forBuilding, path.Ext(name))
	}
}

// addCode adds a module or a package, with bytecode and with the libraries of extension modules.
func (py *python) addCode(layer string, top file, omit func(file) bool) error {
	return py.walk(layer, top, omit, py.addCodeFile)
}

func (py *python) addCodeFile(e entry) error {
	if path.Ext(e.name) == ".py" {
		return py.addSource(e)
	}
	if !isLibraryName(e.from.base()) {
		return py.put(e)
	}
	o, err := e.from.readObject()
	if err != nil {
		return py.put(e)
	}
	return errors.Join(py.put(o.stripped(e)), py.linker.open(e.layer, e.from, o))
}
