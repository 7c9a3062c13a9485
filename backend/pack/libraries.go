package pack

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/oddci/oddci/box"
)

// errOtherProcessor marks a program and a system that do not go together.
var errOtherProcessor = errors.New("give a --root for the program's processor")

// linker finds the libraries of one process, by the rules of ld.so(8).
type linker struct {
	*packer
	platform box.Platform
	loader   file
	musl     bool
	system   []searchDir     // where the loader looks last
	rpath    []searchDir     // of the executable, which holds for all that it loads
	loaded   map[string]bool // by the names that they were asked for by, and their own
}

// searchDir is a directory of libraries. In the image the loader looks for it at known, if anywhere.
type searchDir struct {
	file
	known string
}

// loading is an object whose libraries have yet to be found.
type loading struct {
	*object
	file   file
	origin file
	rpath  []searchDir // of the objects that led to it
}

// link adds a program's loader and libraries. The linker goes on to add what the program opens later.
func (p *packer) link(layer string, program file, o *object) (*linker, error) {
	l := &linker{packer: p, platform: o.platform, loaded: map[string]bool{}}
	if o.loader == "" {
		return l, nil
	}
	loader := p.sys.at(path.Join("/", o.loader))
	own, err := loader.readObject()
	if err != nil || own.platform != o.platform {
		return nil, fmt.Errorf("%q is for %s, and %s lacks its loader %s; %w", program, o.platform, p.sys, loader, errOtherProcessor)
	}
	if loader.isPrivate() {
		p.move(loader, loader.path) // the kernel looks nowhere else
	}
	if err := p.addObject(baseLayer, loader, own); err != nil {
		return nil, err
	}
	l.loader, l.musl = loader.real(), strings.HasPrefix(loader.base(), "ld-musl-")
	l.loaded[loader.base()], l.loaded[own.soname] = true, true
	if l.musl {
		err = l.configureMusl(loader.base())
	} else {
		l.configureGlibc()
	}
	if err != nil {
		return nil, err
	}
	main := loading{o, program, program.dir(), nil}
	l.rpath = l.inherited(main)
	return l, l.load(layer, main)
}

// configureGlibc lists the directories that ldconfig knows. An image has no ld.so.cache,
// so there the loader knows only its own directory.
func (l *linker) configureGlibc() {
	own := l.loader.dir()
	dirs := append(configuredDirs(l.sys.at("/etc/ld.so.conf"), map[file]bool{}), own)
	for _, parent := range l.sys.dirs("/lib:/usr/lib") {
		dirs = append(dirs, parent.glob("*-linux-*")...)
	}
	for _, dir := range append(dirs, l.sys.dirs("/lib64:/usr/lib64:/lib:/usr/lib")...) {
		l.system = append(l.system, searchDir{dir, own.path})
	}
}

func configuredDirs(conf file, seen map[file]bool) (dirs []file) {
	if seen[conf] {
		return nil
	}
	seen[conf] = true
	for _, line := range conf.lines() {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 1 && path.IsAbs(words[0]) {
			dirs = append(dirs, conf.sys.at(words[0]))
		} else if len(words) == 2 && words[0] == "include" {
			pattern := conf.dir().join(words[1])
			if path.IsAbs(words[1]) {
				pattern = conf.sys.at(words[1])
			}
			for _, included := range pattern.dir().glob(pattern.base()) {
				dirs = append(dirs, configuredDirs(included.real(), seen)...)
			}
		}
	}
	return dirs
}

func (l *linker) configureMusl(loaderName string) error {
	list := "/lib:/usr/local/lib:/usr/lib"
	conf := l.sys.at("/etc").join(strings.TrimSuffix(loaderName, ".so.1") + ".path")
	if conf.exists() {
		list = strings.Join(conf.lines(), ":")
	}
	for _, dir := range l.sys.dirs(list) {
		l.system = append(l.system, searchDir{dir, dir.real().path})
	}
	return l.addFolder(baseLayer, conf)
}

// partOfMusl reports whether musl's loader takes a name for itself.
func partOfMusl(name string) bool {
	stem, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"libc", "libm", "libpthread", "librt", "libdl", "libutil", "libxnet"}, stem)
}

// open adds the libraries of an object that the program opens as it runs. One that is missing
// is left to fail at that time, as it does here, since many such objects are optional.
func (l *linker) open(layer string, f file, o *object) error {
	if l.loader.sys == nil || o.platform != l.platform {
		return nil
	}
	alone := *l
	alone.loaded = maps.Clone(l.loaded)
	err := alone.load(layer, loading{o, f, f.dir(), l.rpath})
	if errors.Is(err, errNoLibrary) {
		return nil
	}
	return err
}

var errNoLibrary = errors.New("install it, or put its directory in LD_LIBRARY_PATH")

// load goes breadth first, because the first object to ask for a name decides which file has it.
func (l *linker) load(layer string, first loading) error {
	var missing error
	for queue := []loading{first}; len(queue) > 0; queue = queue[1:] {
		user := queue[0]
		for _, name := range user.needed {
			if l.loaded[name] || l.musl && partOfMusl(name) {
				continue
			}
			dir, o := l.find(path.Base(name), l.searchPath(user, name))
			if o == nil {
				missing = fmt.Errorf("%q needs the library %s, which %s lacks; %w", user.file, name, l.sys, errNoLibrary)
				continue
			}
			l.loaded[name], l.loaded[o.soname] = true, true
			if err := l.addLibrary(layer, dir, name, o); err != nil {
				return err
			}
			queue = append(queue, loading{o, dir.join(path.Base(name)), dir.real(), l.inherited(user)})
		}
	}
	return missing
}

// inherited returns the directories that an object passes on to those that it loads.
func (l *linker) inherited(user loading) []searchDir {
	own := user.object.rpath
	if l.musl {
		own += ":" + user.runpath
	} else if user.runpath != "" {
		own = ""
	}
	return slices.Concat(l.expand(own, user.origin), user.rpath)
}

func (l *linker) searchPath(user loading, name string) []searchDir {
	if strings.Contains(name, "/") {
		return l.expand(path.Dir(name), user.origin)
	}
	var env []searchDir
	for _, dir := range l.sys.dirs(l.sys.getenv("LD_LIBRARY_PATH")) {
		env = append(env, searchDir{file: dir})
	}
	switch {
	case l.musl:
		return slices.Concat(env, l.inherited(user), l.system)
	case user.runpath != "":
		return slices.Concat(env, l.expand(user.runpath, user.origin), l.system)
	}
	return slices.Concat(l.inherited(user), env, l.system)
}

func (l *linker) expand(list string, origin file) (dirs []searchDir) {
	for dir := range strings.SplitSeq(strings.ReplaceAll(list, "${ORIGIN}", "$ORIGIN"), ":") {
		if rest, ok := strings.CutPrefix(dir, "$ORIGIN"); ok {
			dirs = append(dirs, searchDir{origin.join(rest), path.Join(l.pathOf(origin), rest)})
		} else if path.IsAbs(dir) {
			dirs = append(dirs, searchDir{l.sys.at(dir), path.Clean(dir)})
		} else if dir != "" && origin.sys.isHost() {
			dirs = append(dirs, searchDir{file: origin.sys.named(dir)})
		}
	}
	return dirs
}

// find passes over files for other processors, as the loader does.
func (l *linker) find(name string, dirs []searchDir) (searchDir, *object) {
	for _, dir := range dirs {
		candidate := dir.join(name)
		o, known := l.objects[candidate]
		if !known {
			o, _ = candidate.readObject()
			l.objects[candidate] = o
		}
		if o != nil && o.platform == l.platform {
			return dir, o
		}
	}
	return searchDir{}, nil
}

// addLibrary gives libraries a layer of their own, since a program is rebuilt more often than they are.
func (l *linker) addLibrary(layer string, dir searchDir, name string, o *object) error {
	found := dir.join(path.Base(name))
	if path.IsAbs(name) && found.isPrivate() {
		l.move(found, found.path)
	}
	inImage := l.pathOf(dir.real())
	l.libraries = appendNew(l.libraries, inImage)
	if inImage != dir.known {
		l.libraryPath = appendNew(l.libraryPath, inImage)
	}
	if name != "libc.so.6" {
		return l.addObject(layer+librariesSuffix, found, o)
	}
	// glibc opens these itself, to end a thread and to read /etc/passwd.
	for _, companion := range []string{"libgcc_s.so.1", "libnss_files.so.2"} {
		if _, c := l.find(companion, []searchDir{dir}); c != nil {
			if err := l.addObject(baseLayer, dir.real().join(companion), c); err != nil {
				return err
			}
		}
	}
	return errors.Join(l.addObject(baseLayer, found, o), l.addFolder(baseLayer, l.sys.at("/usr/lib/locale/C.utf8")),
		l.addFolder(baseLayer, l.sys.at("/usr/lib/locale/C.UTF-8")))
}

func (p *packer) addObject(layer string, f file, o *object) error {
	e, err := p.follow(layer, f)
	if err != nil {
		return err
	}
	if o.runnable {
		e.mode |= 0o111
	}
	return p.put(o.stripped(e))
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
