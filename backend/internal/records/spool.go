package records

import (
	"fmt"
	"io"
	"os"
)

// SpoolMemory is the most that a spool keeps in memory.
const SpoolMemory = 256 << 10

// Spool is bytes that are appended and then read back in any order. Small ones
// stay in memory. Reads may be concurrent with each other, not with writes.
type Spool struct {
	Dir string // for its temporary file

	file    *os.File
	named   bool // the file still has a name
	flushed int64
	tail    []byte
}

// Size returns the number of bytes written.
func (s *Spool) Size() int64 { return s.flushed + int64(len(s.tail)) }

func (s *Spool) Write(p []byte) (int, error) {
	if len(s.tail)+len(p) <= SpoolMemory {
		s.tail = append(s.tail, p...)
	} else if err := s.flush(p); err != nil {
		return 0, fmt.Errorf("writing a temporary file: %w", err)
	}
	return len(p), nil
}

func (s *Spool) flush(more []byte) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.Dir, "oddci-spool-"); err != nil {
			return err
		}
		// Without a name the file goes with the process, however that ends.
		s.named = os.Remove(s.file.Name()) != nil
	}
	if _, err = s.file.WriteAt(s.tail, s.flushed); err == nil {
		_, err = s.file.WriteAt(more, s.Size())
	}
	s.flushed, s.tail = s.Size()+int64(len(more)), s.tail[:0]
	return err
}

// Reset empties the spool, which then uses its memory and its file again.
func (s *Spool) Reset() { s.flushed, s.tail = 0, s.tail[:0] }

// Reader streams all that has been written.
func (s *Spool) Reader() *io.SectionReader { return io.NewSectionReader(s, 0, s.Size()) }

// ReadAt implements [io.ReaderAt].
func (s *Spool) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.flushed {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.flushed-offset)], offset); err != nil {
			return n, err
		}
	}
	if start := offset + int64(n) - s.flushed; start >= 0 && start < int64(len(s.tail)) {
		n += copy(p[n:], s.tail[start:])
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// Close frees the spool's file.
func (s *Spool) Close() {
	if s.file != nil {
		_ = s.file.Close() // its content is of no further use
		if s.named {
			_ = os.Remove(s.file.Name())
		}
	}
}
