package carousel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zlib"

	"github.com/oddci/oddci/carousel/internal/biop"
	"github.com/oddci/oddci/carousel/internal/dsmcc"
	"github.com/oddci/oddci/tsmux"
)

// A module that does not decode may mix blocks of two versions, so it is received
// again, up to this many times.
const maxAttempts = 3

// moduleInfo is what a DII says about a module. Any change means new content.
type moduleInfo struct {
	dsmcc.Attributes
	listed    bool
	wholeFile bool // the module is one file and holds no objects, as in a data carousel
	size      uint32
	version   uint8
	blockSize int
	pid       tsmux.PID // of the blocks, or 0 for any
}

func newModuleInfo(dii *receivedDII, module dsmcc.Module, pid tsmux.PID, attributes dsmcc.Attributes) moduleInfo {
	return moduleInfo{Attributes: attributes, listed: true, size: module.Size, version: module.Version, blockSize: int(dii.BlockSize), pid: pid}
}

func (l moduleInfo) inflatedSize() int64 {
	if l.Compressed {
		return int64(l.OriginalSize)
	}
	return int64(l.size)
}

func (l moduleInfo) blocks() int {
	return int(min(dsmcc.Blocks(int64(l.size), max(l.blockSize, 1)), dsmcc.MaxBlocks+1))
}

// sizeOfBlock returns 0 for a block that the module does not have.
func (l moduleInfo) sizeOfBlock(number uint32) int {
	return int(max(0, min(int64(l.blockSize), int64(l.size)-int64(number)*int64(l.blockSize))))
}

// fits reports whether a block has the right size. The last one may be padded.
func (l moduleInfo) fits(number uint32, data []byte) bool {
	size := l.sizeOfBlock(number)
	return size > 0 && len(data) >= size && len(data) <= l.blockSize
}

func (l moduleInfo) check() error {
	switch {
	case l.blocks() > dsmcc.MaxBlocks || l.size > 0 && l.blockSize == 0 || l.size > maxModuleSize:
		return fmt.Errorf("it claims %d bytes, which do not fit %d blocks of %d", l.size, dsmcc.MaxBlocks, l.blockSize)
	case l.inflatedSize() > maxModuleSize:
		return fmt.Errorf("it claims to inflate to %d bytes, and the limit is %d", l.OriginalSize, maxModuleSize)
	}
	return nil
}

// moduleState is the reception state of a module that the tree refers to.
type moduleState struct {
	blockKey
	moduleInfo
	generation uint64 // differs for each content of each module
	entries    []*entry
	keys       map[string]bool // of the wanted entries
	assembly   *assembly       // while it is needed, and its PID is known

	objects  map[string]objectInfo // of the generation last read
	decoded  uint64                // that generation
	sum      uint64                // of its bytes, if it is read at every repetition
	fault    error
	attempts int

	queued    bool
	needed    bool // its blocks are being collected
	exhausted bool // every entry of it, wanted or not, has been received or found absent
}

type moduleSet map[*moduleState]bool

func (s moduleSet) put(m *moduleState, member bool) {
	if member {
		s[m] = true
	} else {
		delete(s, m)
	}
}

// objectInfo is an object without its file content.
type objectInfo struct {
	biop.Object
	size int64
}

func (m *moduleState) isDecoded() bool { return m.listed && m.decoded == m.generation }

func (m *moduleState) failed() bool { return m.attempts >= maxAttempts }

// workspace holds the buffers in which modules are joined and inflated. The zero value
// allocates new ones for each module.
type workspace struct {
	reuse            bool
	joined, inflated []byte
}

// buffer returns an empty buffer of at least the given capacity.
func (w *workspace) buffer(kept *[]byte, size int) []byte {
	const largestKept = 8 << 20
	if !w.reuse || size > largestKept {
		return make([]byte, 0, size)
	}
	*kept = slices.Grow((*kept)[:0], size)
	return *kept
}

// content joins and inflates a complete assembly.
func (m *moduleState) content(w *workspace) ([]byte, error) {
	data := w.buffer(&w.joined, int(m.size))
	for number := range uint32(m.blocks()) {
		data = append(data, m.assembly.blocks[number].data[:m.sizeOfBlock(number)]...)
	}
	if !m.Compressed || len(data) == 0 && m.OriginalSize == 0 {
		return data, nil
	}
	// A suspiciously high ratio is verified by a dry run before memory is allocated.
	const usualRatio = 16
	if m.inflatedSize() > usualRatio*int64(len(data)) {
		if err := inflate(io.Discard, data, m.inflatedSize()); err != nil {
			return nil, err
		}
	}
	inflated := bytes.NewBuffer(w.buffer(&w.inflated, int(m.inflatedSize())+bytes.MinRead))
	err := inflate(inflated, data, m.inflatedSize())
	return inflated.Bytes(), err
}

func inflate(w io.Writer, data []byte, size int64) error {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("it does not inflate: %w", err)
	}
	switch n, err := io.Copy(w, io.LimitReader(r, size+1)); {
	case n > size:
		return fmt.Errorf("it inflates to more than the %d bytes that it claims", size)
	case err != nil && (n < size || !errors.Is(err, io.ErrUnexpectedEOF)):
		return fmt.Errorf("it does not inflate: %w", err)
	case n < size:
		return fmt.Errorf("it inflates to %d bytes and claims %d", n, size)
	}
	return nil
}

// decode returns the objects of a module's content, by key.
func (m *moduleState) decode(content []byte) (map[string]biop.Object, error) {
	if m.wholeFile {
		return map[string]biop.Object{"": {Kind: biop.File, Content: content}}, nil
	}
	list, err := biop.ParseModule(content)
	objects := make(map[string]biop.Object, len(list))
	for _, object := range list {
		objects[object.Key] = object
	}
	return objects, err
}
