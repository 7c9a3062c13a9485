// Package records cuts an input into records and finds any run of them again,
// in memory that does not follow the input's size.
package records

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/oddci/oddci/box"
)

// Input is records laid end to end. Span is not safe for concurrent use, and the rest is.
type Input struct {
	Len    int64      // records
	Size   int64      // bytes; a sweep counts none
	Digest box.Digest // of the bytes and of where records start

	content content // nil for a sweep
	sweep   *sweep
	parts   []part
	names   []string // of the files, when records are files
}

type content interface {
	io.ReaderAt
	// offset returns where a record starts. The one after the last starts at the end.
	offset(record int64) (int64, error)
	close()
}

// Span is a run of records, and where their bytes are. Size includes a table's header.
type Span struct {
	First, Count int64
	Offset, Size int64
}

// End returns the record after the span's last.
func (s Span) End() int64 { return s.First + s.Count }

// Span finds count records from first on, or fewer where a task must end. They must exist.
func (in *Input) Span(first, count int64) (Span, error) {
	if in.sweep != nil {
		return Span{First: first, Count: 1, Size: int64(len(in.sweep.text(first)))}, nil
	}
	count = min(count, in.TaskEnd(first)-first)
	_, header := in.repeatedHeader(first)
	start, err := in.content.offset(first)
	if err != nil {
		return Span{}, err
	}
	end, err := in.content.offset(first + count)
	return Span{first, count, start, header + end - start}, err
}

// Append appends length bytes of the span from offset on, or fewer at its end.
func (in *Input) Append(dst []byte, s Span, offset, length int64) ([]byte, error) {
	start, size := len(dst), int(max(min(length, s.Size-offset), 0))
	dst = slices.Grow(dst, size)[:start+size]
	if _, err := (spanReader{in, s}).ReadAt(dst[start:], offset); err != nil {
		return nil, fmt.Errorf("reading the input: %w", err)
	}
	return dst, nil
}

// Reader streams the span's bytes.
func (in *Input) Reader(s Span) io.Reader { return io.NewSectionReader(spanReader{in, s}, 0, s.Size) }

// spanReader reads a span with its header. Its caller stops at the span's size.
type spanReader struct {
	input *Input
	span  Span
}

func (r spanReader) ReadAt(p []byte, offset int64) (n int, err error) {
	if sweep := r.input.sweep; sweep != nil {
		return copy(p, sweep.text(r.span.First)[offset:]), nil
	}
	at, header := r.input.repeatedHeader(r.span.First)
	if offset < header {
		n, err = r.input.content.ReadAt(p[:min(int64(len(p)), header-offset)], at+offset)
	}
	if err != nil || n == len(p) {
		return n, err
	}
	more, err := r.input.content.ReadAt(p[n:], r.span.Offset+offset+int64(n)-header)
	return n + more, err
}

var sumBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Sum returns the digest of the span's bytes.
func (in *Input) Sum(s Span) (box.Digest, error) {
	buffer := sumBuffers.Get().(*[64 << 10]byte)
	defer sumBuffers.Put(buffer)
	hash := sha256.New()
	_, err := io.CopyBuffer(hash, in.Reader(s), buffer[:])
	return box.Digest(hash.Sum(nil)), err
}

// Files reports whether each record is a file, and so a task of its own.
func (in *Input) Files() bool { return in.partOf(0).unit == fileUnit }

// Describe names the span as a user would, such as "lines 11 to 20". It adds the
// source's name where there are several.
func (in *Input) Describe(s Span) string {
	first, last := in.partOf(s.First), in.partOf(s.End()-1)
	from, to := in.number(s.First), in.number(s.End()-1)
	switch {
	case in.sweep != nil:
		return in.sweep.describe(s.First)
	case in.Files():
		return fmt.Sprintf("%s %q%s", fileUnit, in.names[s.First], first.of())
	case s.Count == 1:
		return fmt.Sprintf("%s %d%s", first.unit, from, first.of())
	case first != last:
		return fmt.Sprintf("%s %d%s to %s %d%s", first.unit, from, first.of(), last.unit, to, last.of())
	}
	return fmt.Sprintf("%ss %d to %d%s", first.unit, from, to, first.of())
}

func (p part) of() string {
	if p.name == "" {
		return ""
	}
	return " of " + p.name
}

// number is what a user calls a record.
func (in *Input) number(record int64) int64 {
	if n, ok := in.content.(*numbers); ok {
		return n.at(record)
	}
	return record - in.partOf(record).first + 1
}

// Unit returns what a record is called, such as "line".
func (in *Input) Unit() string {
	if len(in.parts) == 0 || slices.ContainsFunc(in.parts, func(p part) bool { return p.unit != in.parts[0].unit }) {
		return "record"
	}
	return in.parts[0].unit
}

// Close frees the input's temporary files.
func (in *Input) Close() {
	if in.content != nil {
		in.content.close()
	}
}

// TooLarge says what is wrong with a task of more than [box.MaxPayload] bytes.
func TooLarge(s Span) string {
	return fmt.Sprintf("its %s bytes exceed the %s that one task can take: use smaller chunks, records or files",
		humanize.Comma(s.Size), humanize.IBytes(box.MaxPayload))
}

// All returns the span of every record.
func (in *Input) All() Span { return Span{Count: in.Len, Size: in.Size} }
