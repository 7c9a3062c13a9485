package dve

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	wasi "github.com/tetratelabs/wazero/experimental/sys"
)

// Under Landlock 1 no file can move to another directory, so the engine has the pool move it.
//
//	renameFrame:   mount NUL from NUL to
//	renamedFrame:  errno:16, of WASI

// Rename implements [wasi.FS].
func (g *guestFS) Rename(from, to string) wasi.Errno {
	source, from, errno := g.resolveWritable(from, 0)
	if errno != 0 {
		return errno
	}
	target, to, errno := g.resolveWritable(to, 0)
	if errno != 0 {
		return errno
	} else if source != target {
		return wasi.ENOTSUP
	}
	moved, _ := source.root.Lstat(from)
	err := source.root.Rename(from, to)
	if errors.Is(err, syscall.EXDEV) {
		errno = g.renameInPool(source, from, to)
	} else {
		errno = g.errno(err)
	}
	if errno == 0 {
		g.checkpointChanged(source, moved)
	}
	return errno
}

func (g *guestFS) renameInPool(m *mount, from, to string) wasi.Errno {
	g.link.body = nil // it holds the piece of stdin that the guest is reading
	_ = g.link.send(renameFrame, []byte(m.at+"\x00"+from+"\x00"+to))
	kind, body, err := g.link.receive()
	if err != nil || kind != renamedFrame {
		return wasi.EIO
	}
	return wasi.Errno(binary.LittleEndian.Uint16(body))
}

// rename is the pool's end. It trusts the engine with nothing but the directories that it can write to.
func (s *slot) rename(request []byte, out string) error {
	at, paths, _ := bytes.Cut(request, []byte{0})
	from, to, _ := strings.Cut(string(paths), "\x00")
	dirs := map[string]string{"out": out}
	for _, name := range writableDirs {
		dirs[taskDirName+"/"+name] = filepath.Join(s.dir, name)
	}
	root, err := os.OpenRoot(dirs[string(at)])
	if err != nil {
		return err
	}
	defer root.Close()
	errno := wasi.UnwrapOSError(root.Rename(from, to))
	if s.engine.send(renamedFrame, binary.LittleEndian.AppendUint16(nil, uint16(errno))) != nil {
		return errSandboxEnded
	}
	return nil
}
