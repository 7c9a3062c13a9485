package records

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
)

const fileUnit = "file"

// systemFiles are hidden by the systems that make them, although no dot says so.
var systemFiles = []string{"thumbs.db", "desktop.ini", "__macosx"}

// Hidden reports whether a path with slashes names a hidden file, or one in a hidden directory.
func Hidden(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if name != "." && name != ".." && strings.HasPrefix(name, ".") || slices.Contains(systemFiles, strings.ToLower(name)) {
			return true
		}
	}
	return false
}

// cutArchives makes a record of each file in tar archives that is not hidden, in their order.
func (c Cutter) cutArchives(sources []Source) (*Input, error) {
	files := newFileSet(c)
	for _, source := range sources {
		files.stored.parts = append(files.stored.parts, part{unit: fileUnit, first: files.stored.count})
		if len(sources) > 1 {
			files.stored.part().name = source.Name
		}
		if err := source.read(func(archive io.Reader) error { return files.addArchive(archive, c.Format == Raw) }); err != nil {
			return files.finish(err)
		}
	}
	return files.finish(nil)
}

func (f *fileSet) addArchive(archive io.Reader, raw bool) error {
	before, hidden := len(f.names), ""
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && hidden != "" && len(f.names) == before:
			return fmt.Errorf("the directory's archive has only hidden files, such as %.200q, and those are no tasks: rename them", hidden)
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, archive) // only a blob that is read to its end has been checked
			return err
		case err != nil, header.Typeflag == tar.TypeDir, header.Typeflag == tar.TypeXGlobalHeader:
		case !raw && Hidden(header.Name):
			hidden = header.Name
		case header.Typeflag == tar.TypeReg:
			err = f.add(header.Name, reader)
		case !raw:
			return fmt.Errorf("%.200q in the directory's archive is a link or a special file: pack the file itself, as tar --dereference --hard-dereference does", header.Name)
		}
		if err != nil {
			return fmt.Errorf("reading the directory's archive: %w", err)
		}
	}
}

// Directory makes a record of each regular file under root, by name.
func (c Cutter) Directory(root fs.FS) (*Input, error) {
	files := newFileSet(c)
	files.stored.parts = []part{{unit: fileUnit}}
	return files.finish(fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		return files.add(name, file)
	}))
}

type fileSet struct {
	stored *stored
	names  []string
	buffer []byte
}

func newFileSet(c Cutter) *fileSet {
	return &fileSet{stored: newStored(c), buffer: make([]byte, 32<<10)}
}

func (f *fileSet) add(name string, content io.Reader) error {
	f.names = append(f.names, name)
	// Hiding WriteTo keeps each file from bringing a buffer of its own.
	if _, err := io.CopyBuffer(f.stored, struct{ io.Reader }{content}, f.buffer); err != nil {
		return err
	}
	return f.stored.endRecord()
}

func (f *fileSet) finish(err error) (*Input, error) { return f.stored.finish(f.names, err) }
