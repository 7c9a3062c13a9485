package carousel

import (
	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/zlib"

	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/internal/field"
)

// module is a module to be sent.
type module struct {
	id      uint16
	dii     uint16 // the identification of the DII that lists it
	version uint8
	class   class
	objects []*object
	size    int // before compression
	payload
	loop *sectionLoop
}

// payload is a module's bytes on air: head and then tail, or else packed. The tail is
// the last file's own data, so that a large file is never copied.
type payload struct {
	head, tail    []byte
	packed        chunks
	blockSize     int
	streamed      int // the size of a tail that is not in memory
	compressed    bool
	objectsDigest uint64 // a digest of the objects
	digest        uint64 // a digest of the bytes on air
}

func (p payload) len() int { return len(p.head) + len(p.tail) + p.packed.len() + p.streamed }

func (p payload) blocks() int { return dsmcc.Blocks(p.len(), p.blockSize) }

// withTail returns a streamed payload with its tail in memory.
func (p payload) withTail(tail []byte) payload {
	p.tail, p.streamed = tail, 0
	return p
}

// block returns the nth block, in scratch if it has to be pieced together.
func (p payload) block(scratch []byte, n int) []byte {
	from := n * p.blockSize
	to := min(from+p.blockSize, p.len())
	switch headSize := len(p.head); {
	case p.compressed:
		return p.packed.slice(scratch, from, to)
	case to <= headSize:
		return p.head[from:to]
	case from >= headSize:
		return p.tail[from-headSize : to-headSize]
	default:
		return append(append(scratch[:0], p.head[from:]...), p.tail[:to-headSize]...)
	}
}

// encode sets the module's payload, to the previous one if nothing has changed.
func (e *encoder) encode(m, previous *module) {
	var summary field.Writer
	for _, o := range m.objects {
		summary = e.appendHead(summary, o).U64(o.digest)
	}
	source := xxhash.Sum64(summary)
	if previous != nil && previous.objectsDigest == source {
		m.payload = previous.payload
		if !m.compressed {
			m.tail = m.objects[len(m.objects)-1].Data // so that the older, equal slice can be freed
		}
		return
	}
	m.payload = payload{objectsDigest: source, digest: source}
	head := make(field.Writer, 0, m.size-len(m.objects[len(m.objects)-1].Data))
	for _, o := range m.objects {
		head, m.tail = e.appendHead(head.U8(m.tail...), o), o.Data
	}
	m.head = head
	if !e.config.NoCompression {
		e.compress(&m.payload, m.objects[0].Dense)
	}
}

// encodeSource is encode for a module of one file with a [Source].
func (e *encoder) encodeSource(m, previous *module) error {
	o := m.objects[0]
	if o.isStreamed() {
		head := e.appendHead(nil, o)
		m.payload = payload{head: head, streamed: o.Source.Size, digest: xxhash.Sum64(append([]byte(o.Path), head...))}
		return nil
	}
	if previous != nil && previous.objects[0].Path == o.Path && previous.objects[0].Source != nil && !previous.loop.isStreamed() && previous.size == m.size {
		m.payload = previous.payload
		return nil
	}
	data, err := o.loadSource()
	if err != nil {
		return err
	}
	o.Data, o.digest = data, xxhash.Sum64(data)
	e.encode(m, previous)
	o.Data = nil
	return nil
}

// worthCompressing reports whether compression saves at least 3%, counting the larger DII entry.
func worthCompressing(before, after int) bool {
	return after+compressedListing-plainListing <= before-before/32
}

func (e *encoder) compress(p *payload, dense bool) {
	if !e.looksCompressible(*p) {
		return
	}
	level := zlib.DefaultCompression
	if dense {
		level = zlib.BestCompression
	}
	packed := e.deflate(level, p.head, p.tail)
	if worthCompressing(p.len(), packed.len()) {
		p.head, p.tail, p.packed, p.compressed, p.digest = nil, nil, packed.trimmed(), true, packed.digest()
	}
}

// looksCompressible compresses a sample of a large module, so that media and archives
// are not compressed in full for nothing.
func (e *encoder) looksCompressible(p payload) bool {
	const stride, piece = 64 << 10, 2 << 10
	if len(p.tail) < 4*stride {
		return true
	}
	var samples [][]byte
	for at := 0; at+piece <= len(p.tail); at += stride {
		samples = append(samples, p.tail[at:at+piece])
	}
	size := len(samples) * piece
	return e.deflate(zlib.DefaultCompression, samples...).len() < size-size/64
}

// deflate returns a zlib stream.
func (e *encoder) deflate(level int, parts ...[]byte) chunks {
	// The level is valid, and writing to memory cannot fail.
	if e.deflater == nil || e.level != level {
		e.deflater, _ = zlib.NewWriterLevel(nil, level)
		e.level = level
	}
	e.deflater.Reset(&e.deflated)
	for _, part := range parts {
		_, _ = e.deflater.Write(part)
	}
	_ = e.deflater.Close()
	packed := e.deflated
	e.deflated = nil
	return packed
}
