package playout

import (
	"bufio"
	"errors"
	"io"
)

const longestEventLine = 4096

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
		secondHalf := r.afterCR && b == '\n'
		switch r.afterCR = b == '\r'; {
		case errors.Is(err, io.EOF) && len(line) > 0:
			return string(line), nil
		case err != nil:
			return "", err
		case secondHalf:
		case b == '\r' || b == '\n':
			return string(line), nil
		case len(line) <= longestEventLine:
			line = append(line, b)
		}
	}
}
