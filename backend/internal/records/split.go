package records

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
)

const (
	fileUnit      = "file"
	byteOrderMark = "\ufeff"
)

// Cutter makes inputs of streams.
type Cutter struct {
	Dir     string // for temporary files
	outline bool
}

// Outline finds the records, and keeps no more bytes than a first task can have. Its
// inputs have no digest.
var Outline = Cutter{outline: true}

// Text cuts text into lines or, given a start, into records that run from
// one line that starts so to the next. What precedes the first such line belongs
// to the first record. No byte is changed or dropped.
func (c Cutter) Text(text io.Reader, start string) (*Input, error) {
	s, unit := newStored(c), "record"
	if start == "" {
		unit = "line"
	}
	return s.finish(unit, nil, s.splitText(bufio.NewReaderSize(text, 64<<10), []byte(start)))
}

func (s *stored) splitText(text *bufio.Reader, start []byte) error {
	inRecord, atLineStart := false, true
	for {
		part, readErr := text.ReadSlice('\n')
		visible := part
		if s.Size() == 0 {
			visible = bytes.TrimPrefix(part, []byte(byteOrderMark))
		}
		if atLineStart && len(part) > 0 && bytes.HasPrefix(visible, start) {
			if inRecord {
				if err := s.endRecord(); err != nil {
					return err
				}
			}
			inRecord = true
		}
		if _, err := s.Write(part); err != nil {
			return err
		}
		switch atLineStart = readErr == nil; {
		case atLineStart || errors.Is(readErr, bufio.ErrBufferFull):
		case readErr != io.EOF:
			return readErr
		case s.Size() > s.ended:
			return s.endRecord()
		default:
			return nil
		}
	}
}

// Archive makes a record of each regular file in a tar archive, in its order.
func (c Cutter) Archive(archive io.Reader) (*Input, error) {
	files, reader := newFileSet(c), tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files.finish(nil)
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = files.add(header.Name, reader)
		}
		if err != nil {
			return files.finish(fmt.Errorf("reading the directory's archive: %w", err))
		}
	}
}

// Directory makes a record of each regular file under root, by name.
func (c Cutter) Directory(root fs.FS) (*Input, error) {
	files := newFileSet(c)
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

func (f *fileSet) finish(err error) (*Input, error) { return f.stored.finish(fileUnit, f.names, err) }
