package playout

import (
	"bufio"
	"errors"
	"io"
)

const maxEventLine = 4096

// lineReader reads lines that end in LF, CR or both, each as soon as it ends.
type lineReader struct {
	*bufio.Reader
	afterCR bool
}

// next returns a line, cut one byte past the longest.
func (r *lineReader) next() (string, error) {
	var line []byte
	for {
		b, err := r.ReadByte()
		endsCRLF := r.afterCR && b == '\n'
		r.afterCR = b == '\r'
		switch {
		case errors.Is(err, io.EOF) && len(line) > 0:
			return string(line), nil
		case err != nil:
			return "", err
		case endsCRLF:
		case b == '\r' || b == '\n':
			return string(line), nil
		case len(line) <= maxEventLine:
			line = append(line, b)
		}
	}
}
