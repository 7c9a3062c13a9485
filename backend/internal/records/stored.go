package records

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/oddci/oddci/box"
)

const pageRecords = 1024

// stored is records in one spool and their lengths, as varints, in another.
// Memory holds only where each page of records starts, and the page last used.
type stored struct {
	Spool
	outline bool
	dropped int64 // bytes that an outline has only counted
	lengths Spool
	pages   []page
	count   int64
	ended   int64 // bytes in complete records
	parts   []part
	header  []byte // of the latest table

	current int // the page that offsets belong to
	offsets []int64
}

type page struct{ offset, lengthsAt int64 }

func newStored(c Cutter) *stored {
	return &stored{Spool: Spool{Dir: c.Dir}, outline: c.Outline, lengths: Spool{Dir: c.Dir}, current: -1}
}

func (s *stored) Size() int64 { return s.Spool.Size() + s.dropped }

func (s *stored) Write(p []byte) (int, error) {
	if s.outline && s.Size() >= box.MaxPayload {
		s.dropped += int64(len(p))
		if s.Size()-s.ended > 2*box.MaxPayload { // a small file can unpack to a record without end
			return 0, fmt.Errorf("%s %d exceeds the %d MiB that one task can take: use smaller records or files", s.part().unit, s.count-s.part().first+1, box.MaxPayload>>20)
		}
		return len(p), nil
	}
	return s.Spool.Write(p)
}

// endRecord makes a record of what has been written since the last.
func (s *stored) endRecord() error {
	if s.count%pageRecords == 0 {
		s.pages = append(s.pages, page{s.ended, s.lengths.Size()})
	}
	var varint [binary.MaxVarintLen64]byte
	_, err := s.lengths.Write(binary.AppendUvarint(varint[:0], uint64(s.Size()-s.ended)))
	s.count, s.ended = s.count+1, s.Size()
	return err
}

// finish makes an Input of the records, unless writing them failed.
func (s *stored) finish(names []string, err error) (*Input, error) {
	hash := sha256.New()
	if err == nil && !s.outline {
		hash.Write(s.layout())
		_, err = io.Copy(hash, io.MultiReader(s.lengths.Reader(), s.Reader()))
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return &Input{Len: s.count, Size: s.Size(), Digest: box.Digest(hash.Sum(nil)), content: s, parts: s.parts, names: names}, nil
}

// layout is what the digest covers besides the records and their lengths.
func (s *stored) layout() []byte {
	var text []byte
	if len(s.parts) > 0 {
		text = []byte(s.parts[0].unit)
	}
	text = binary.AppendUvarint(text, uint64(s.count))
	for _, p := range s.parts {
		if p.start > 0 || p.header > 0 {
			text = fmt.Appendf(text, " %d %d", p.start, p.header)
		}
	}
	return text
}

func (s *stored) offset(record int64) (int64, error) {
	if record == s.count {
		return s.ended, nil
	}
	if wanted := int(record / pageRecords); wanted != s.current {
		if err := s.load(wanted); err != nil {
			return 0, err
		}
	}
	return s.offsets[record%pageRecords], nil
}

func (s *stored) load(number int) error {
	start, end := s.pages[number], s.lengths.Size()
	if number+1 < len(s.pages) {
		end = s.pages[number+1].lengthsAt
	}
	varints := make([]byte, end-start.lengthsAt)
	if _, err := s.lengths.ReadAt(varints, start.lengthsAt); err != nil {
		return err
	}
	s.current, s.offsets = number, s.offsets[:0]
	for offset := start.offset; len(varints) > 0; {
		length, width := binary.Uvarint(varints)
		s.offsets = append(s.offsets, offset)
		offset, varints = offset+int64(length), varints[width:]
	}
	return nil
}

func (s *stored) close() {
	s.Close()
	s.lengths.Close()
}
