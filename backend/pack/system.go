package pack

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxLinks = 40       // that Linux follows in one path
	maxText  = 64 << 20 // of a script or a setting, which is read whole
)

// storage holds a system's files. Paths are absolute, and no parent in them is a link.
type storage interface {
	lstat(name string) (fs.FileInfo, error)
	readLink(name string) (string, error)
	list(dir string) []string // sorted
	open(name string) (content, error)
}

type content interface {
	io.ReaderAt
	io.Closer
}

// directory is the storage beneath a directory of this machine.
type directory string

func (d directory) local(name string) string { return string(d) + filepath.FromSlash(name) }

func (d directory) lstat(name string) (fs.FileInfo, error) { return os.Lstat(d.local(name)) }
func (d directory) readLink(name string) (string, error)   { return os.Readlink(d.local(name)) }
func (d directory) open(name string) (content, error)      { return os.Open(d.local(name)) }

func (d directory) list(dir string) (names []string) {
	entries, _ := os.ReadDir(d.local(dir)) // what cannot be read here cannot be loaded here either
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// system is where files come from: this machine, or a root of another.
type system struct {
	storage
	root string // as the user named it; empty for this machine
	env  []string
	home string // of this machine's user, without links; empty for a system account's, such as / or /usr/sbin
	here string // that this machine's relative paths start from
}

func thisMachine(dir string) *system {
	here, _ := filepath.Abs(dir) // without a working directory, only absolute paths are found
	s := &system{storage: directory(filepath.VolumeName(here)), env: os.Environ(), here: here}
	if name, err := os.UserHomeDir(); err == nil {
		home := s.named(name).real()
		if !slices.Contains([]string{"/", "usr", "bin", "sbin"}, home.base()) {
			s.home = home.path
		}
	}
	return s
}

func (s *system) isHost() bool { return s.root == "" }

func (s *system) String() string {
	if s.isHost() {
		return "this machine"
	}
	return fmt.Sprintf("the root %q", s.root)
}

func (s *system) at(name string) file { return file{s, path.Clean(name)} }

// named returns a file of this machine, as a user names it.
func (s *system) named(name string) file {
	if !filepath.IsAbs(name) {
		name = s.here + "/" + name // not cleaned, because .. after a link leaves its target
	}
	dir, base := path.Split(strings.TrimRight(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), "/"))
	return file{s, "/" + dir}.real().join(base)
}

func (s *system) getenv(name string) string {
	for _, setting := range slices.Backward(s.env) {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// dirs returns the directories of a list such as PATH.
func (s *system) dirs(list string) (dirs []file) {
	for dir := range strings.SplitSeq(list, ":") {
		if path.IsAbs(dir) {
			dirs = append(dirs, file{s, dir})
		} else if dir != "" && s.isHost() {
			dirs = append(dirs, s.named(dir))
		}
	}
	return dirs
}

func (s *system) lookPath(name string) (file, bool) {
	for _, dir := range s.dirs(s.getenv("PATH")) {
		if info := dir.join(name).stat(); info != nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return dir.join(name), true
		}
	}
	return file{}, false
}

// file is an absolute path in a system.
type file struct {
	sys  *system
	path string
}

func (f file) String() string { return f.path }
func (f file) base() string   { return path.Base(f.path) }
func (f file) dir() file      { return file{f.sys, path.Dir(f.path)} }

func (f file) join(names ...string) file {
	return file{f.sys, path.Join(f.path, path.Join(names...))}
}

func (f file) within(dir file) bool {
	return f.sys == dir.sys && strings.HasPrefix(f.path+"/", strings.TrimSuffix(dir.path, "/")+"/")
}

// link is a symbolic link, and where it leads in one step.
type link struct{ from, to file }

// resolve follows links as the kernel would with this system as its root.
func (f file) resolve() (resolved file, links []link, err error) {
	r := resolver{left: maxLinks}
	resolved, err = r.follow(f.sys.at("/"), f.path)
	return resolved, r.links, err
}

type resolver struct {
	links []link
	left  int
}

func (r *resolver) follow(at file, name string) (file, error) {
	if path.IsAbs(name) {
		at.path = "/"
	}
	for part := range strings.SplitSeq(name, "/") {
		at = at.join(part)
		if part == "" {
			continue
		}
		info, err := at.sys.lstat(at.path)
		if err == nil && info.Mode()&fs.ModeSymlink != 0 {
			at, err = r.followLink(at)
		}
		if err != nil {
			return at, err
		}
	}
	return at, nil
}

func (r *resolver) followLink(from file) (file, error) {
	r.left--
	if r.left < 0 {
		return from, fmt.Errorf("the link %q leads in a circle", from)
	}
	text, err := from.sys.readLink(from.path)
	if err != nil {
		return from, err
	}
	parent, base := path.Split(filepath.ToSlash(text))
	dir, err := r.follow(from.dir(), parent)
	if err != nil {
		return from, err
	}
	r.links = append(r.links, link{from, dir.join(base)})
	return r.follow(dir, base)
}

// real returns the path without links, or f itself if it leads nowhere.
func (f file) real() file {
	resolved, _, err := f.resolve()
	if err != nil {
		return f
	}
	return resolved
}

// inRealDir is real for all but the last name.
func (f file) inRealDir() file { return f.dir().real().join(f.base()) }

// stat returns nil for a path that leads nowhere.
func (f file) stat() fs.FileInfo {
	resolved, _, err := f.resolve()
	if err != nil {
		return nil
	}
	info, _ := f.sys.lstat(resolved.path)
	return info
}

func (f file) exists() bool { return f.stat() != nil }

func (f file) isDir() bool {
	info := f.stat()
	return info != nil && info.IsDir()
}

func (f file) list() []string { return f.sys.list(f.real().path) }

// glob returns the directory's entries that match a pattern.
func (f file) glob(pattern string) (matches []file) {
	for _, name := range f.list() {
		if matched, _ := path.Match(pattern, name); matched {
			matches = append(matches, f.join(name))
		}
	}
	return matches
}

// open refuses devices and pipes, on which opening may block.
func (f file) open() (content, int64, error) {
	resolved, _, err := f.resolve()
	if err != nil {
		return nil, 0, err
	}
	info, err := f.sys.lstat(resolved.path)
	if err != nil {
		return nil, 0, err
	} else if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%q is not a regular file", f)
	}
	opened, err := f.sys.open(resolved.path)
	return opened, info.Size(), err
}

// read returns the first bytes of a file, up to limit.
func (f file) read(limit int64) ([]byte, error) {
	opened, size, err := f.open()
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	start := make([]byte, min(size, limit))
	n, err := opened.ReadAt(start, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start[:n], err
}

// lines returns the trimmed lines of a file, and none if there is no such file.
func (f file) lines() (lines []string) {
	text, _ := f.read(maxText)
	for line := range strings.Lines(string(text)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	return lines
}
