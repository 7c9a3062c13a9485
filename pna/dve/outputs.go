package dve

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/oddci/oddci/box"
)

// outputError is what a task has done wrong in $ODDCI_OUT.
type outputError struct {
	fault   box.Fault
	problem string
}

func (e outputError) Error() string { return e.problem }

// outputReader reads $ODDCI_OUT once all of a task's processes have ended, so nothing changes under it.
type outputReader struct {
	dir   string
	left  int64 // bytes that the archive may still take
	files []box.File
}

// packOutputs returns the archive of the files in dir, if it has at most limit bytes.
func packOutputs(dir string, limit int64) ([]byte, error) {
	r := outputReader{dir: dir, left: min(limit, box.MaxPayload)}
	if err := r.readDir("."); err != nil {
		return nil, err
	}
	archive, err := box.PackFiles(r.files)
	if err != nil {
		return nil, outputError{box.BadOutputFile, err.Error()}
	}
	return archive, nil
}

func (r *outputReader) readDir(dir string) error {
	entries, err := readDespiteMode(filepath.Join(r.dir, dir), os.ReadDir)
	for _, entry := range entries {
		if err == nil && len(r.files) <= box.MaxFiles { // one more is enough for PackFiles to refuse them
			err = r.readEntry(path.Join(dir, entry.Name()), entry)
		}
	}
	return err
}

func (r *outputReader) readEntry(name string, entry fs.DirEntry) error {
	if len(name) > box.MaxFileName {
		return outputError{box.BadOutputFile, fmt.Sprintf("the path %.100q in $ODDCI_OUT is over %d bytes long", name, box.MaxFileName)}
	}
	if entry.IsDir() {
		return r.readDir(name)
	}
	if !entry.Type().IsRegular() {
		return outputError{box.BadOutputFile, fmt.Sprintf("%.100q in $ODDCI_OUT is a link or a pipe; put a copy of the file there", name)}
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	r.left -= box.PackedSize(name) + info.Size()
	if r.left < 0 {
		return outputError{box.TooMuchOutput, "stdout and the files in $ODDCI_OUT are together over the limit on output"}
	}
	content, err := readDespiteMode(filepath.Join(r.dir, name), os.ReadFile)
	r.files = append(r.files, box.File{Name: name, Content: content})
	return err
}

// readDespiteMode makes a task's file readable first. Root needs no mode, so replicas would otherwise disagree.
func readDespiteMode[T []byte | []fs.DirEntry](path string, read func(string) (T, error)) (T, error) {
	_ = os.Chmod(path, writableMode) // the read tells whether it mattered
	return read(path)
}
