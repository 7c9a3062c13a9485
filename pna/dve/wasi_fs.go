package dve

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/oddci/oddci/pna/internal/hostfault"
)

// guestTaskDir is where a guest finds its own files. Listings of the root leave it out.
const guestTaskDir = "/" + taskDirName

const (
	minOutSize   = 4 << 30 // what out/ may hold, unless the task's limit on output is higher
	maxOpenFiles = 256
)

// guestFS is all that a WASI guest sees of files, as a single root: Go's runtime
// would take a second one named /in to hold /input.txt as well. A guest can make no links.
// It touches the disk only when the guest does.
type guestFS struct {
	wasi.UnimplementedFS
	link      *link
	temp, out quota
	ending    bool    // the guest has ended, so it is not the guest that closes files
	mounts    []mount // the deepest first, so the common data comes last
	open      map[*guestFile]bool
	fault     syscall.Errno // the first in this task that was the machine's doing
}

// mount is a host directory, which [os.Root] keeps paths from leaving.
type mount struct {
	at    string // empty for the root
	dir   string // empty for no files
	quota *quota // nil makes it read-only
	root  *os.Root
	flat  *flatMount // in place of root
}

// quota is the bytes that some mounts may hold together.
type quota struct {
	limit int64
	used  int64 // never less than the guest has added
}

func (g *guestFS) begin(s setup, r request) {
	g.fault, g.ending = 0, false
	g.temp, g.out = quota{limit: s.TempSize}, quota{limit: max(r.output, minOutSize)}
	for i := range g.mounts {
		g.mounts[i].root, g.mounts[i].flat = nil, nil
	}
	g.mounts[len(g.mounts)-1].dir = r.data
}

// mount lists the directories that all of an engine's tasks see, and leaves a place for common data.
func (g *guestFS) mount(s setup) {
	for _, dir := range writableDirs {
		g.mounts = append(g.mounts, mount{at: taskDirName + "/" + dir, dir: filepath.Join(s.TaskDir, dir), quota: &g.temp})
	}
	g.mounts = append(g.mounts, mount{at: taskDirName, dir: s.TaskDir})
	if s.In != "" {
		g.mounts = append(g.mounts, mount{at: "in", dir: s.In})
	}
	if s.Out != "" {
		g.mounts = append(g.mounts, mount{at: "out", dir: s.Out, quota: &g.out})
	}
	g.mounts = append(g.mounts, mount{})
}

func (g *guestFS) end() (mayHaveWritten bool) {
	g.ending = true
	for file := range g.open {
		file.Close()
	}
	for _, m := range g.mounts {
		if m.flat != nil {
			m.flat.host.Close()
		}
		if m.root != nil {
			m.root.Close()
			mayHaveWritten = mayHaveWritten || m.quota != nil
		}
	}
	return mayHaveWritten
}

// errno returns what the guest is told of an error, and notes a fault of the machine.
func (g *guestFS) errno(err error) wasi.Errno {
	if err != nil {
		g.fault = cmp.Or(g.fault, hostfault.Errno(err))
	}
	return wasi.UnwrapOSError(err)
}

// resolve finds the mount of a guest's path, and the path within it. Without
// common data, the root has no mount.
func (g *guestFS) resolve(name string) (m *mount, within string, errno wasi.Errno) {
	name = path.Clean(name)
	for i := range g.mounts {
		m = &g.mounts[i]
		if rest, ok := strings.CutPrefix(name, m.at); ok && (m.at == "" || rest == "" || rest[0] == '/') {
			within = path.Join(".", rest)
			break
		}
	}
	if m.dir == "" {
		if within == "." {
			return nil, within, 0
		}
		return nil, "", wasi.ENOENT
	}
	var err error
	if m.root == nil && m.flat == nil {
		err = m.open()
		if errors.Is(err, fs.ErrNotExist) {
			g.fault = syscall.ENOENT // no guest can remove a mount
		}
	}
	return m, within, g.errno(err)
}

// resolveWritable is resolve for a change, which adds cost bytes.
func (g *guestFS) resolveWritable(name string, cost int64) (*mount, string, wasi.Errno) {
	m, within, errno := g.resolve(name)
	switch {
	case errno == wasi.ENOENT, errno == 0 && (m == nil || m.quota == nil):
		return nil, "", wasi.EROFS
	case errno != 0:
		return nil, "", errno
	}
	return m, within, g.charge(m, cost)
}

// charge counts bytes that are about to be added. What the guest has freed is
// found out only when it matters, by counting again.
func (g *guestFS) charge(m *mount, size int64) wasi.Errno {
	q := m.quota
	if size > q.limit-q.used {
		q.used = g.count(q)
	}
	if size > q.limit-q.used {
		return wasi.EIO // wazero has no ENOSPC
	}
	q.used += size
	return 0
}

func (g *guestFS) count(q *quota) (used int64) {
	for _, m := range g.mounts {
		if m.quota == q {
			used += treeSize(m.dir)
		}
	}
	for file := range g.open {
		if file.mount.quota == q {
			used += file.unlinkedSize()
		}
	}
	return used
}

// Stat implements [wasi.FS].
func (g *guestFS) Stat(name string) (sys.Stat_t, wasi.Errno) {
	m, within, errno := g.resolve(name)
	if errno != 0 || m == nil {
		return fixedStat(name, fs.ModeDir, 0), errno
	}
	if m.flat != nil {
		return m.flat.stat(name, within)
	}
	info, err := m.root.Stat(within)
	if err != nil {
		return sys.Stat_t{}, g.errno(err)
	}
	return fixedStat(name, info.Mode(), info.Size()), 0
}

// Lstat implements [wasi.FS].
func (g *guestFS) Lstat(name string) (sys.Stat_t, wasi.Errno) { return g.Stat(name) }

// Mkdir implements [wasi.FS].
func (g *guestFS) Mkdir(name string, _ fs.FileMode) wasi.Errno {
	if _, errno := g.Stat(name); errno == 0 {
		return wasi.EEXIST
	}
	m, within, errno := g.resolveWritable(name, entryCost)
	if errno != 0 {
		return errno
	}
	return g.errno(m.root.Mkdir(within, 0o700))
}

// Rmdir implements [wasi.FS].
func (g *guestFS) Rmdir(name string) wasi.Errno { return g.remove(name, true, wasi.ENOTDIR) }

// Unlink implements [wasi.FS].
func (g *guestFS) Unlink(name string) wasi.Errno { return g.remove(name, false, wasi.EISDIR) }

func (g *guestFS) remove(name string, isDir bool, wrongKind wasi.Errno) wasi.Errno {
	m, within, errno := g.resolveWritable(name, 0)
	if errno != 0 {
		return errno
	}
	if info, err := m.root.Lstat(within); err == nil && info.IsDir() != isDir {
		return wrongKind
	}
	return g.errno(m.root.Remove(within))
}

// Utimens implements [wasi.FS]. Times are fixed, so it changes nothing.
func (g *guestFS) Utimens(name string, _, _ int64) wasi.Errno {
	_, _, errno := g.resolveWritable(name, 0)
	return errno
}
