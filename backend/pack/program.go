package pack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/images/layered"
)

const (
	baseLayer       = "system files"
	librariesSuffix = "'s libraries"

	passwd = "root:x:0:0:root:/tmp:/bin/sh\nnobody:x:65534:65534:nobody:/tmp:/bin/sh\n"
	group  = "root:x:0:\nnogroup:x:65534:\n"
)

// packer finds all that a program needs in one system.
type packer struct {
	*tree
	ctx       context.Context
	host, sys *system
	hiddenToo bool

	manifest  layered.Manifest // without layers
	platform  box.Platform
	main      *linker // of the first executable
	objects   map[file]*object
	pythons   []*python
	needsRoot bool
	commands  []string // that shell scripts run

	// Directories in the image.
	path        []string // of programs
	libraries   []string // of all libraries
	libraryPath []string // of those that the loader would not find by itself
}

// command is how a program is started in the image.
type command struct {
	program string
	args    []string // from argv[0] on
	env     []string
	python  *python // if that is the program
}

// pack collects a program and its additions.
func (p *packer) pack(program file, with []string) error {
	if p.sys.isHost() && runtime.GOOS != "linux" {
		return errors.New("boxes run Linux, and this machine has no Linux files to pack; give --root")
	}
	p.hidePrivatePaths(program, with)
	if err := p.addBase(); err != nil {
		return err
	}
	start, err := p.addProgram(program, 0)
	if err != nil {
		return err
	}
	if err := p.addWith(with); err != nil {
		return err
	}
	p.manifest = layered.Manifest{
		Platform: p.platform, Program: start.program, Args: start.args, Env: p.environment(start.env),
		Libraries: p.libraries, NeedsRoot: p.needsRoot,
	}
	if p.main.loader.sys != nil {
		p.manifest.Loader = p.pathOf(p.main.loader)
	}
	return nil
}

// hidePrivatePaths moves the user's own files to paths that name no user or project,
// which also makes equal files give equal layers. They keep their places among themselves.
func (p *packer) hidePrivatePaths(program file, with []string) {
	project := program.real().dir()
	if project.base() == "bin" {
		project = project.dir()
	}
	for _, name := range with {
		f := p.host.named(name)
		if filepath.IsAbs(name) || !f.exists() {
			continue
		}
		if !project.isPrivate() {
			project = f.dir()
		}
		for !f.within(project) {
			project = project.dir()
		}
	}
	if project.isPrivate() {
		p.move(project, programDir)
	}
	if home, err := os.UserHomeDir(); err == nil && p.host.home != "" {
		p.move(p.host.named(home), homeDir)
		p.move(p.host.named(home).real(), homeDir)
	}
	p.move(p.host.at("/tmp"), tempDir)
}

// addBase adds what every image of a system shares.
func (p *packer) addBase() error {
	for _, dir := range p.sys.dirs("/bin:/sbin:/lib:/lib64") {
		if dir.exists() {
			if _, err := p.follow(baseLayer, dir); err != nil {
				return err
			}
		}
	}
	return errors.Join(p.putText(baseLayer, "/etc/passwd", passwd), p.putText(baseLayer, "/etc/group", group))
}

// environment is that of a root's image, and never this machine's.
func (p *packer) environment(more []string) []string {
	env := []string{"PATH=/usr/local/bin:/usr/bin:/bin", "LANG=C.UTF-8"}
	if !p.sys.isHost() {
		env = append(env, p.sys.env...)
	}
	env = append(env, more...)
	for name, dirs := range map[string][]string{"PATH": p.path, "LD_LIBRARY_PATH": p.libraryPath} {
		present := strings.FieldsFunc((&system{env: env}).getenv(name), func(r rune) bool { return r == ':' })
		dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return slices.Contains(present, dir) })
		if len(dirs) > 0 {
			env = append(env, name+"="+strings.Join(append(dirs, present...), ":"))
		}
	}
	nameOf := func(setting string) string { return setting[:max(strings.IndexByte(setting, '='), 0)] }
	slices.Reverse(env) // the last value of each name stays
	slices.SortStableFunc(env, func(a, b string) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return slices.CompactFunc(env, func(a, b string) bool { return nameOf(a) == nameOf(b) })
}

// locate finds a path that the user gave. An absolute one is the root's, if that has it.
func (p *packer) locate(name string) (file, bool) {
	if inRoot := p.sys.at(name); !p.sys.isHost() && path.IsAbs(name) && (inRoot.exists() || isSystem(name)) {
		return inRoot, inRoot.exists()
	}
	f := p.host.named(name)
	return f, f.exists()
}

// addProgram adds an executable or a script, with all that it needs. Depth counts the scripts that led to it.
func (p *packer) addProgram(named file, depth int) (command, error) {
	if pythonName.MatchString(named.base()) {
		return p.addPython(named)
	}
	start, err := named.read(maxFirstLine)
	switch {
	case err != nil:
		return command{}, err
	case bytes.HasPrefix(start, []byte(elfMagic)):
		_, started, err := p.addExecutable(named.base(), named)
		return started, err
	case named.dir().base() == "shims":
		return command{}, fmt.Errorf("%q is a version manager's shim; give the path of the program that it starts", named)
	case isScript(named.path, start):
		return p.addScript(named, depth)
	}
	return command{}, fmt.Errorf("%q is not a Linux executable, and does not start with a #! line that names its interpreter", named)
}

func (p *packer) addExecutable(layer string, named file) (*linker, command, error) {
	o, err := named.readObject()
	switch {
	case err != nil:
		return nil, command{}, err
	case !o.runnable:
		return nil, command{}, fmt.Errorf("%q is a library or an object file; name a program", named)
	case p.platform != "" && o.platform != p.platform:
		return nil, command{}, fmt.Errorf("%q is for %s, and the rest of the image for %s; %w", named, o.platform, p.platform, errOtherProcessor)
	}
	p.platform = o.platform
	l, err := p.link(layer, named.real(), o)
	if err != nil {
		return nil, command{}, err
	}
	if p.main == nil {
		p.main = l
	}
	if strings.HasPrefix(named.base(), "perl") { // without these, Perl cannot even use strict
		for _, dir := range p.sys.at("/usr/lib").glob("*-linux-*") {
			err = errors.Join(err, p.addFolder(layer, dir.join("perl-base")))
		}
	}
	started := command{program: p.pathOf(named.real()), args: []string{p.pathOf(named.inRealDir())}}
	return l, started, errors.Join(err, p.addObject(layer, named, o))
}

// addToPath adds a program that others start by its name.
func (p *packer) addToPath(named file, depth int) (command, error) {
	started, err := p.addProgram(named, depth)
	if !pythonName.MatchString(named.base()) {
		p.path = appendNew(p.path, p.pathOf(named.dir().real()))
	}
	return started, err
}
