package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

const byteOrderMark = "\ufeff"

// text is a source that is ready to be cut. Its methods take a failed read for the
// end, and [Cutter.decode] reports the failure.
type text struct {
	*bufio.Reader
	name, format string
	lines        int64 // read so far
}

func (t *text) atEnd() bool {
	_, err := t.Peek(1)
	return err != nil
}

func (t *text) startsWith(prefix string) bool {
	next, _ := t.Peek(len(prefix))
	return string(next) == prefix
}

// copyLine copies a line of any length, and returns that length without trailing white space.
func (t *text) copyLine(w io.Writer) (length int64, err error) {
	t.lines++
	for copied := int64(0); ; {
		piece, readErr := t.ReadSlice('\n')
		if _, err := w.Write(piece); err != nil {
			return 0, err
		}
		end := len(piece)
		for end > 0 && piece[end-1] <= ' ' {
			end--
		}
		if end > 0 {
			length = copied + int64(end)
		}
		if readErr == nil || !errors.Is(readErr, bufio.ErrBufferFull) {
			return length, nil
		}
		copied += int64(len(piece))
	}
}

// skipLine drops a line, and reports whether it was blank.
func (t *text) skipLine() (blank bool) {
	length, _ := t.copyLine(io.Discard)
	return length == 0
}

func lineError(line int64, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

// splitLines makes a record of each line or, given a start, of all from one line that
// starts so to the next. What precedes the first such line belongs to the first record.
func splitLines(t *text, s *stored, start string) error {
	if t.startsWith(byteOrderMark + start) { // only raw text still has one
		_, _ = t.Discard(len(byteOrderMark))
		if _, err := s.Write([]byte(byteOrderMark)); err != nil {
			return err
		}
	}
	// This loop runs for every line of a large input, so it makes one read for each.
	prefix := []byte(start)
	for inRecord, atLineStart, more := false, true, true; more; {
		piece, readErr := t.ReadSlice('\n')
		startsRecord := atLineStart && len(piece) > 0 && bytes.HasPrefix(piece, prefix)
		if startsRecord && inRecord {
			if err := s.endRecord(); err != nil {
				return err
			}
		}
		if _, err := s.Write(piece); err != nil {
			return err
		}
		inRecord, atLineStart = inRecord || startsRecord, readErr == nil
		more = atLineStart || errors.Is(readErr, bufio.ErrBufferFull)
	}
	if s.Size() == s.ended {
		return nil
	}
	return s.endRecord()
}

// headLines returns the first lines that are not blank, whatever ends them.
func headLines(head []byte, most int) (lines [][]byte) {
	for line := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == '\r' || r == '\n' }) {
		line = bytes.TrimRight(line, " \t")
		if len(line) > 0 {
			lines = append(lines, line)
		}
		if len(lines) == most {
			break
		}
	}
	return lines
}
