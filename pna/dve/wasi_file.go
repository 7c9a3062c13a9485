package dve

import (
	"hash/fnv"
	"io"
	"io/fs"
	"math"
	"os"
	"path"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"
)

const changingFlags = wasi.O_WRONLY | wasi.O_RDWR | wasi.O_CREAT | wasi.O_TRUNC

// OpenFile implements [wasi.FS].
func (g *guestFS) OpenFile(name string, flag wasi.Oflag, _ fs.FileMode) (wasi.File, wasi.Errno) {
	stat, errno := g.Stat(name)
	switch {
	case errno != 0 && (errno != wasi.ENOENT || flag&wasi.O_CREAT == 0):
		return nil, errno
	case errno == 0 && flag&wasi.O_CREAT != 0 && flag&wasi.O_EXCL != 0:
		return nil, wasi.EEXIST
	case errno == 0 && stat.Mode.IsDir():
		if flag&changingFlags != 0 {
			return nil, wasi.EISDIR
		}
		return &guestDir{files: g, name: name}, 0
	case flag&wasi.O_DIRECTORY != 0:
		return nil, wasi.ENOTDIR
	case errno == 0 && !stat.Mode.IsRegular():
		return nil, wasi.EACCES
	case len(g.open) >= maxOpenFiles:
		return nil, wasi.EAGAIN
	}
	return g.openRegular(name, flag)
}

func (g *guestFS) openRegular(name string, flag wasi.Oflag) (wasi.File, wasi.Errno) {
	m, within, errno := g.resolve(name)
	hostFlag := os.O_RDONLY
	if flag&changingFlags != 0 {
		m, within, errno = g.resolveWritable(name, entryCost)
		hostFlag = os.O_RDWR | os.O_CREATE
	}
	if errno != 0 {
		return nil, errno
	}
	if m.flat != nil {
		return &flatFile{files: g, name: name, content: *m.flat.files[within]}, 0
	}
	if flag&wasi.O_TRUNC != 0 {
		hostFlag |= os.O_TRUNC
	}
	host, err := m.root.OpenFile(within, hostFlag, 0o600)
	if err != nil {
		return nil, g.errno(err)
	}
	file := &guestFile{files: g, mount: m, name: name, within: within, host: host, writes: hostFlag != os.O_RDONLY, appends: flag&wasi.O_APPEND != 0}
	if g.open == nil {
		g.open = map[*guestFile]bool{}
	}
	g.open[file] = true
	return file, 0
}

// fixedStat describes a file with nothing that differs between boxes.
func fixedStat(name string, mode fs.FileMode, size int64) sys.Stat_t {
	inode := fnv.New64a()
	inode.Write([]byte(path.Clean(name)))
	if mode.IsDir() {
		size = 0
	}
	const at = clockEpoch * 1e9
	return sys.Stat_t{Ino: inode.Sum64(), Mode: mode.Type() | 0o700, Nlink: 1, Size: size, Atim: at, Mtim: at, Ctim: at}
}

// guestFile is an open regular file. It implements [wasi.File].
type guestFile struct {
	wasi.UnimplementedFile
	files           *guestFS
	mount           *mount
	name, within    string
	host            *os.File
	offset          int64
	writes, appends bool
}

func (f *guestFile) IsAppend() bool { return f.appends }

func (f *guestFile) SetAppend(enable bool) wasi.Errno {
	f.appends = enable
	return 0
}

func (f *guestFile) size() int64 {
	info, err := f.host.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// unlinkedSize is the file's size if it is no longer where it was opened.
func (f *guestFile) unlinkedSize() int64 {
	held, _ := f.host.Stat()
	if named, err := f.mount.root.Stat(f.within); err == nil && os.SameFile(held, named) {
		return 0
	}
	return f.size()
}

func (f *guestFile) Stat() (sys.Stat_t, wasi.Errno) { return fixedStat(f.name, 0, f.size()), 0 }

func (f *guestFile) Read(p []byte) (int, wasi.Errno) {
	n, errno := f.Pread(p, f.offset)
	f.offset += int64(n)
	return n, errno
}

func (f *guestFile) Pread(p []byte, offset int64) (int, wasi.Errno) {
	n, err := f.host.ReadAt(p, offset)
	return n, f.files.errno(err)
}

func (f *guestFile) Seek(offset seekOffset, whence int) (int64, wasi.Errno) {
	switch whence {
	case io.SeekStart:
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += f.size()
	default:
		return 0, wasi.EINVAL
	}
	if offset < 0 {
		return 0, wasi.EINVAL
	}
	f.offset = offset
	return offset, 0
}

// seekOffset keeps go vet from holding wazero's Seek to the signature of io.Seeker.
type seekOffset = int64

func (f *guestFile) Write(p []byte) (int, wasi.Errno) {
	if f.appends {
		f.offset = f.size()
	}
	n, errno := f.Pwrite(p, f.offset)
	f.offset += int64(n)
	return n, errno
}

func (f *guestFile) Pwrite(p []byte, offset int64) (int, wasi.Errno) {
	if offset > math.MaxInt64-int64(len(p)) {
		return 0, wasi.EINVAL
	}
	if errno := f.growTo(offset + int64(len(p))); errno != 0 {
		return 0, errno
	}
	n, err := f.host.WriteAt(p, offset)
	return n, f.files.errno(err)
}

func (f *guestFile) Truncate(size int64) wasi.Errno {
	if errno := f.growTo(size); errno != 0 {
		return errno
	}
	return f.files.errno(f.host.Truncate(size))
}

func (f *guestFile) growTo(size int64) wasi.Errno {
	if f.mount.quota == nil {
		return wasi.EBADF
	} else if size < 0 {
		return wasi.EINVAL
	}
	return f.files.charge(f.mount, max(size-f.size(), 0))
}

func (f *guestFile) Close() wasi.Errno {
	delete(f.files.open, f)
	if f.writes {
		info, _ := f.host.Stat()
		f.files.checkpointChanged(f.mount, info)
	}
	return f.files.errno(f.host.Close())
}
