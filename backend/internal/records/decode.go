package records

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/oddci/oddci/internal/textfile"
)

const (
	headBytes     = 64 << 10  // how much of a source decides its format and its line ends
	maxZstdWindow = 128 << 20 // as in the zstd command
)

// otherArchives are the magic numbers of what is not unpacked here.
var otherArchives = map[string]string{
	"PK\x03\x04": "a zip archive or a spreadsheet", "\xd0\xcf\x11\xe0\xa1\xb1": "a spreadsheet",
	"\xfd7zXZ\x00": "compressed with xz", "BZh91AY&SY": "compressed with bzip2", "7z\xbc\xaf\x27\x1c": "a 7-Zip archive",
}

// decode gives use a source as text. If more sources follow, its last line is ended.
func (c Cutter) decode(content io.Reader, name string, more bool, use func(*text) error) error {
	if c.Format != Raw && !c.Outputs {
		unpacked, err := c.unpack(content)
		if err != nil {
			return err
		}
		defer unpacked.Close()
		content = textfile.NewReader(unpacked)
	}
	source := &stickyReader{Reader: content}
	t := &text{Reader: bufio.NewReaderSize(source, headBytes), name: name, format: c.Format}
	var err error
	if c.Format != Raw {
		err = c.inspect(t, more)
	}
	if err == nil {
		err = use(t)
	}
	// A failed read looks like the end of the text, so it comes before what the parser made of that.
	return cmp.Or(source.err, err)
}

// inspect settles the text's format and line ends by how it starts.
func (c Cutter) inspect(t *text, more bool) error {
	head, _ := t.Peek(headBytes)
	if !c.Uncut && !c.Outputs {
		if err := checkEncoding(head); err != nil {
			return err
		}
	}
	if t.format == "" && c.Start == "" && !c.Uncut {
		if !c.Outputs {
			t.format = FormatOf(t.name)
		}
		if t.format == "" {
			t.format = sniff(head)
		}
	}
	t.format = cmp.Or(t.format, Lines)
	if isBinary(head) {
		return nil
	}
	if convert := !c.Outputs && endsLinesInCR(head, t.format); convert || more {
		t.Reader = bufio.NewReaderSize(&lineEnds{source: t.Reader, convertCR: convert, endLast: more}, headBytes)
	}
	return nil
}

// unpack goes by the content and not by the name, which a pipe lacks and a download may have outlived.
func (c Cutter) unpack(content io.Reader) (io.ReadCloser, error) {
	source := &stickyReader{Reader: content}
	buffered := bufio.NewReader(source)
	magic, _ := buffered.Peek(4)
	u := &unpacker{source: source, limit: c.MaxUnpacked}
	var err error
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b\x08")):
		u.ReadCloser, err = gzip.NewReader(buffered)
	case string(magic) == "\x28\xb5\x2f\xfd", string(magic) == "\x50\x2a\x4d\x18": // pzstd starts with a skippable frame
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow)); err == nil {
			u.ReadCloser = decoder.IOReadCloser()
		}
	default:
		return io.NopCloser(buffered), nil
	}
	return u, u.explain(err)
}

// unpacker holds a decompressor to its limit.
type unpacker struct {
	io.ReadCloser
	source      *stickyReader
	size, limit int64
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.size += int64(n)
	if u.limit > 0 && u.size > u.limit {
		return 0, fmt.Errorf("it unpacks to more than %s, the most that the station takes in one file: split it", humanize.IBytes(uint64(u.limit)))
	}
	return n, u.explain(err)
}

func (u *unpacker) explain(err error) error {
	if err == nil || errors.Is(err, io.EOF) || u.source.err != nil {
		return cmp.Or(u.source.err, err)
	}
	return fmt.Errorf("it cannot be unpacked (%w): check that the file is whole", err)
}

// stickyReader repeats its first error, which bufio's Peek would otherwise consume.
type stickyReader struct {
	io.Reader
	err error
}

func (r *stickyReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

// checkEncoding refuses what would be cut at bytes that are no line ends.
func checkEncoding(head []byte) error {
	const hint = "or put it in a directory to make it one task"
	if bytes.HasPrefix(head, []byte("BZh")) && len(head) >= 10 {
		head = append([]byte("BZh9"), head[4:10]...) // at any level of compression
	}
	for magic, kind := range otherArchives {
		if bytes.HasPrefix(head, []byte(magic)) {
			return fmt.Errorf("it is %s: give it as text, plain or in gzip or zstd, %s", kind, hint)
		}
	}
	if len(head) > 262 && string(head[257:262]) == "ustar" && isBinary(head) {
		return errors.New("it is a tar archive: unpack it, and give the directory")
	}
	if isWideText(head) {
		return errors.New("it looks like UTF-32, or UTF-16 without a byte-order mark: save it as UTF-8, " + hint)
	}
	return nil
}

// isWideText reports whether nearly every other byte is zero, and the rest is lines of text.
func isWideText(head []byte) bool {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	return max(zeros[0], zeros[1]) > len(head)*2/5 && bytes.Contains(head, []byte("\x00\n\x00")) &&
		!isBinary(bytes.ReplaceAll(head, []byte{0}, nil)) && !bytes.Contains(head, make([]byte, 4))
}

// isBinary reports whether there are control characters that text does not have.
func isBinary(head []byte) bool {
	for _, b := range head {
		if b < '\a' || b > '\r' && b < 0x1a {
			return true
		}
	}
	return false
}

// endsLinesInCR reports whether a lone CR ends a line. Among lines that end in LF it is
// data, such as a progress bar in a log. Other formats may have an LF within quotes.
func endsLinesInCR(head []byte, format string) bool {
	end := bytes.IndexAny(head, "\r\n")
	if end < 0 || head[end] == '\n' || bytes.HasPrefix(head[end:], []byte("\r\n")) {
		return false
	}
	return format != Lines || !bytes.Contains(bytes.TrimRight(head, "\r\n"), []byte("\n"))
}

// lineEnds turns each lone CR into LF, ends a last line that lacks its LF, or both.
type lineEnds struct {
	source             *bufio.Reader
	convertCR, endLast bool
	inLine             bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	if n == 0 && err == io.EOF && l.endLast && l.inLine {
		n, err = copy(p, "\n"), nil
	}
	for i := 0; i < n && l.convertCR; i++ {
		if p[i] != '\r' {
			continue
		}
		next := p[i+1 : n]
		if len(next) == 0 {
			next, _ = l.source.Peek(1)
		}
		if len(next) == 0 || next[0] != '\n' {
			p[i] = '\n'
		}
	}
	if n > 0 {
		l.inLine = p[n-1] != '\n'
	}
	return n, err
}
