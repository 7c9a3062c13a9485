package dve

import (
	"io"
	"io/fs"
	"os"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/oddci/oddci/internal/flatdir"
)

// flatMount is a read-only directory whose files are packed in one.
type flatMount struct {
	host  *os.File
	files map[string]*io.SectionReader
}

// open opens the mount's directory or, if it is a file, the packed one.
func (m *mount) open() (err error) {
	info, err := os.Stat(m.dir)
	if m.at != "in" || err != nil || info.IsDir() {
		m.root, err = os.OpenRoot(m.dir)
		return err
	}
	host, err := os.Open(m.dir)
	if err != nil {
		return err
	}
	files, err := flatdir.Index(host, info.Size())
	if err != nil {
		host.Close()
		return err
	}
	m.flat = &flatMount{host, files}
	return nil
}

func (f *flatMount) stat(name, within string) (sys.Stat_t, wasi.Errno) {
	if within == "." {
		return fixedStat(name, fs.ModeDir, 0), 0
	}
	if file := f.files[within]; file != nil {
		return fixedStat(name, 0, file.Size()), 0
	}
	return sys.Stat_t{}, wasi.ENOENT
}

// flatFile is an open file of a [flatMount]. It implements [wasi.File].
type flatFile struct {
	wasi.UnimplementedFile
	files   *guestFS
	name    string
	content io.SectionReader
}

func (f *flatFile) Stat() (sys.Stat_t, wasi.Errno) { return fixedStat(f.name, 0, f.content.Size()), 0 }
func (f *flatFile) Write([]byte) (int, wasi.Errno) { return 0, wasi.EBADF }
func (f *flatFile) SetAppend(bool) wasi.Errno      { return 0 }

func (f *flatFile) Read(p []byte) (int, wasi.Errno) {
	n, err := f.content.Read(p)
	return n, f.files.errno(err)
}

func (f *flatFile) Pread(p []byte, offset int64) (int, wasi.Errno) {
	n, err := f.content.ReadAt(p, offset)
	return n, f.files.errno(err)
}

func (f *flatFile) Seek(offset seekOffset, whence int) (int64, wasi.Errno) {
	offset, err := f.content.Seek(offset, whence)
	if err != nil {
		return 0, wasi.EINVAL
	}
	return offset, 0
}
