// Package flatdir keeps the files of one directory in a single file. Making and deleting
// 100,000 small files takes a file system far longer than a program takes to read them.
//
//	{name_size:8 content_size:64 name content}…   big-endian, in any order
package flatdir

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"strings"
)

const headerSize = 9

var errMalformed = errors.New("the packed directory is malformed")

// Add writes a file of so many bytes.
func Add(w io.Writer, name string, size int64, content io.Reader) error {
	if len(name) > math.MaxUint8 || !validName(name) {
		return fs.ErrInvalid
	}
	header := binary.BigEndian.AppendUint64([]byte{byte(len(name))}, uint64(size))
	if _, err := w.Write(append(header, name...)); err != nil {
		return err
	}
	written, err := io.Copy(w, content)
	if err == nil && written != size {
		return io.ErrUnexpectedEOF
	}
	return err
}

func validName(name string) bool {
	return name != "." && fs.ValidPath(name) && !strings.ContainsAny(name, `/\`)
}

// Index finds the files, by name.
func Index(packed io.ReaderAt, size int64) (map[string]*io.SectionReader, error) {
	files := map[string]*io.SectionReader{}
	reader := bufio.NewReaderSize(io.NewSectionReader(packed, 0, size), 16<<10)
	for offset := int64(0); offset < size; {
		start, err := reader.Peek(int(min(headerSize+math.MaxUint8, size-offset)))
		if err != nil {
			return nil, err
		}
		nameEnd := headerSize + int64(start[0])
		if nameEnd > int64(len(start)) {
			return nil, errMalformed
		}
		name, length := string(start[headerSize:nameEnd]), binary.BigEndian.Uint64(start[1:])
		if !validName(name) || length > uint64(size-offset-nameEnd) {
			return nil, errMalformed
		}
		files[name] = io.NewSectionReader(packed, offset+nameEnd, int64(length))
		skip := nameEnd + int64(length)
		offset += skip
		if skip <= int64(reader.Buffered()) {
			_, _ = reader.Discard(int(skip)) // it reads nothing
		} else {
			reader.Reset(io.NewSectionReader(packed, offset, size-offset))
		}
	}
	return files, nil
}
