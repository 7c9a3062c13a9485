package dve

import (
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

// guestDir is an open directory, which lists by name on every box. It implements
// [wasi.File].
type guestDir struct {
	wasi.UnimplementedFile
	files  *guestFS
	name   string
	listed bool
	unread []wasi.Dirent
}

func (d *guestDir) IsDir() (bool, wasi.Errno)      { return true, 0 }
func (d *guestDir) Read([]byte) (int, wasi.Errno)  { return 0, wasi.EISDIR }
func (d *guestDir) Ino() (sys.Inode, wasi.Errno)   { return fixedStat(d.name, fs.ModeDir, 0).Ino, 0 }
func (d *guestDir) Stat() (sys.Stat_t, wasi.Errno) { return fixedStat(d.name, fs.ModeDir, 0), 0 }

func (d *guestDir) Seek(offset seekOffset, whence int) (int64, wasi.Errno) {
	if offset != 0 || whence != io.SeekStart {
		return 0, wasi.EINVAL
	}
	d.listed = false
	return 0, 0
}

func (d *guestDir) Readdir(n int) ([]wasi.Dirent, wasi.Errno) {
	if !d.listed {
		if errno := d.list(); errno != 0 {
			return nil, errno
		}
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	batch := d.unread[:n:n]
	d.unread = d.unread[n:]
	return batch, 0
}

func (d *guestDir) list() wasi.Errno {
	m, within, errno := d.files.resolve(d.name)
	if errno != 0 {
		return errno
	}
	types := map[string]fs.FileMode{}
	if m != nil && m.flat != nil {
		for name := range m.flat.files {
			types[name] = 0
		}
	} else if m != nil {
		entries, err := fs.ReadDir(m.root.FS(), within)
		if err != nil {
			return d.files.errno(err)
		}
		for _, entry := range entries {
			types[entry.Name()] = entry.Type()
		}
	}
	for _, other := range d.files.mounts {
		if path.Clean(d.name) == "." && (other.at == "in" || other.at == "out") {
			types[other.at] = fs.ModeDir
		}
	}
	d.listed, d.unread = true, nil
	for _, name := range slices.Sorted(maps.Keys(types)) {
		d.unread = append(d.unread, wasi.Dirent{Name: name, Type: types[name], Ino: fixedStat(path.Join(d.name, name), 0, 0).Ino})
	}
	return 0
}
