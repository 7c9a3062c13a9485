package pack

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oddci/oddci/internal/images/archive"
	"github.com/oddci/oddci/internal/images/layered"
)

// Where an image has the files that are not at their own paths.
const (
	programDir = "/program"    // the directory of the user's program
	pythonDir  = "/opt/python" // a Python that is not the system's
	homeDir    = "/home/user"
	tempDir    = "/opt/tmp" // a task has a /tmp of its own
)

var errTooLarge = errors.New("the image would unpack to more than 2 GiB; leave something out of --with, or move it to --data")

// entry is a file, a link or a directory of an image. A file's content is head,
// and then the bytes of from that follow the first skip.
type entry struct {
	name  string
	layer string
	mode  fs.FileMode
	link  string // relative, so that it holds wherever the image is unpacked

	size int64
	head []byte
	from file
	skip int64

	compiler *python // of a source whose bytecode goes beside it
}

// cost is what an entry adds to a tar archive, unless its name is long.
func (e entry) cost() int64 { return 512 + (e.size+511)/512*512 }

// tree collects the files of an image. The first layer to ask for a path gets it.
type tree struct {
	entries map[string]entry
	layers  []string // in the order in which they began
	size    int64
	moved   map[file]string // where files and directories are, if not at their own paths
	private []file          // what it took from outside this machine's system directories
	hidden  []file          // what it left out of the user's folders
}

func newTree() *tree { return &tree{entries: map[string]entry{}, moved: map[file]string{}} }

// isSystem reports whether a path is the same on every machine, and says nothing of its user.
func isSystem(name string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return slices.Contains([]string{"", "usr", "bin", "sbin", "lib", "lib32", "lib64", "etc", "opt", "nix", "gnu", "snap"}, top)
}

// isPrivate reports whether a file may be the user's own. A home directory can lie under /opt or /usr.
func (f file) isPrivate() bool {
	return f.sys.isHost() && (!isSystem(f.path) || f.sys.home != "" && f.within(f.sys.at(f.sys.home)))
}

// move puts a file or directory at another path, unless it has one already.
func (t *tree) move(f file, to string) { t.moved[f] = cmp.Or(t.moved[f], to) }

// pathOf returns a file's path in the image.
func (t *tree) pathOf(f file) string {
	for above := f; above.path != "/"; above = above.dir() {
		if to, ok := t.moved[above]; ok {
			return to + f.path[len(above.path):]
		}
	}
	return f.path
}

func (t *tree) put(e entry) error {
	if _, taken := t.entries[e.name]; taken {
		return nil
	}
	t.size += e.cost()
	if t.size > layered.MaxSize {
		return errTooLarge
	} else if len(t.entries) >= archive.MaxEntries {
		return fmt.Errorf("the image would have over %d files; leave something out of --with", archive.MaxEntries)
	}
	if !slices.Contains(t.layers, e.layer) {
		t.layers = append(t.layers, e.layer)
	}
	if e.from.sys != nil {
		t.notePrivate(e.from)
	}
	t.entries[e.name] = e
	return nil
}

func (t *tree) notePrivate(f file) {
	if f.isPrivate() && !slices.ContainsFunc(t.private, f.within) {
		t.private = append(slices.DeleteFunc(t.private, func(noted file) bool { return noted.within(f) }), f)
	}
}

func (t *tree) putText(layer, name, text string) error {
	return t.put(entry{name: name, layer: layer, mode: 0o644, head: []byte(text), size: int64(len(text))})
}

func (t *tree) putLink(layer, name, target string) error {
	relative, err := filepath.Rel(path.Dir(name), target)
	if err != nil || name == target {
		return err
	}
	return t.put(entry{name: name, layer: layer, mode: fs.ModeSymlink | 0o777, link: filepath.ToSlash(relative)})
}

// follow adds the links on the way to a file, and returns the entry of the file itself.
func (t *tree) follow(layer string, f file) (entry, error) {
	resolved, links, err := f.resolve()
	if err != nil {
		return entry{}, err
	}
	for _, l := range links {
		if err := t.putLink(layer, t.pathOf(l.from), t.pathOf(l.to)); err != nil {
			return entry{}, err
		}
	}
	info, err := f.sys.lstat(resolved.path)
	if err != nil {
		return entry{}, err
	}
	e := entry{name: t.pathOf(resolved), layer: layer, from: resolved, mode: info.Mode().Type() | 0o644}
	if info.IsDir() || info.Mode()&0o111 != 0 {
		e.mode |= 0o111
	}
	if info.Mode().IsRegular() {
		e.size = info.Size()
	}
	return e, nil
}

// walk visits a file, or what a folder holds, through links. It asks omit about all beneath the top.
func (t *tree) walk(layer string, top file, omit func(file) bool, visit func(entry) error) error {
	seen := map[file]bool{}
	var step func(file) error
	step = func(f file) error {
		e, err := t.follow(layer, f)
		switch {
		case errors.Is(err, fs.ErrNotExist) && f != top: // a link that leads nowhere
			return nil
		case err != nil || seen[e.from]:
			return err
		case e.mode.IsRegular():
			return visit(e)
		case !e.mode.IsDir():
			return fmt.Errorf("%q is neither a file nor a directory, so it cannot be packed", f)
		}
		seen[e.from] = true
		err = t.put(e)
		for _, name := range e.from.list() {
			if child := e.from.join(name); err == nil && !omit(child) {
				err = step(child)
			}
		}
		return err
	}
	return step(top)
}

// addFolder adds a folder of the system as it is, if there is one.
func (t *tree) addFolder(layer string, dir file) error {
	if !dir.exists() {
		return nil
	}
	return t.walk(layer, dir, func(f file) bool { return archive.IsHidden(f.base()) }, t.put)
}

// groups returns the entries of each layer, in order. A directory needs an entry only if it is
// empty, and a link gives way to files that were moved beneath its name.
func (t *tree) groups() [][]entry {
	parents := map[string]bool{}
	for name := range t.entries {
		for dir := path.Dir(name); !parents[dir]; dir = path.Dir(dir) {
			parents[dir] = true
		}
	}
	groups := make([][]entry, len(t.layers))
	for _, name := range slices.Sorted(maps.Keys(t.entries)) {
		if e := t.entries[name]; !parents[name] {
			i := slices.Index(t.layers, e.layer)
			groups[i] = append(groups[i], e)
		}
	}
	return groups
}
