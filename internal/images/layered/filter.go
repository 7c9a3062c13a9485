package layered

import (
	"encoding/binary"
	"io"
)

// Filter is a reversible change to an archive, after which it compresses better.
type Filter string

// X86 is a branch/call/jump filter, as in xz. It makes the relative addresses in x86-64 code
// absolute, so that references to one place are equal bytes. Programs become a tenth smaller.
//
//	E8|E9 address:32                     call, jump
//	8B|8D 00xxx101 address:32            load from, or take, an address relative to the instruction
//
// Each filterBlock of the archive is scanned by itself, and the scan goes on after an address. One
// whose top byte is 00 or FF has its own offset in the archive added, as a signed number of 25 bits.
const X86 Filter = "x86"

const filterBlock = 1 << 20

// convertX86 filters a block that starts at offset. A sign of -1 undoes that.
func convertX86(block []byte, offset, sign int32) {
	for i := 0; i+6 <= len(block); i++ {
		switch opcode := block[i]; {
		case opcode == 0xe8 || opcode == 0xe9:
			i++
		case (opcode == 0x8b || opcode == 0x8d) && block[i+1]&0xc7 == 0x05:
			i += 2
		default:
			continue
		}
		if top := block[i+3]; top == 0 || top == 0xff {
			address := int32(binary.LittleEndian.Uint32(block[i:])) + sign*(offset+int32(i))
			binary.LittleEndian.PutUint32(block[i:], uint32(address<<7>>7))
		}
		i += 3
	}
}

// blockWriter filters and writes whole blocks. Brotli gains too: it sizes its tables by the first write.
type blockWriter struct {
	out     io.Writer
	filter  Filter
	open    []byte
	written int64
}

func (w *blockWriter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := min(len(p)-written, filterBlock-len(w.open))
		w.open = append(w.open, p[written:written+n]...)
		written += n
		if len(w.open) == filterBlock {
			err = w.flush()
		}
	}
	return written, err
}

func (w *blockWriter) flush() error {
	if w.filter == X86 {
		convertX86(w.open, int32(w.written), 1)
	}
	n, err := w.out.Write(w.open)
	w.open, w.written = w.open[:0], w.written+int64(n)
	return err
}

// x86Reader undoes the filter on the archive, of which left bytes are yet to come from in.
type x86Reader struct {
	in            io.Reader
	left          int64
	offset        int32
	block, unread []byte
}

func (r *x86Reader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		if r.left == 0 {
			return 0, io.EOF
		}
		block := r.block[:min(r.left, filterBlock)]
		if _, err := io.ReadFull(r.in, block); err == io.EOF { //nolint:errorlint // ReadFull returns it bare
			return 0, io.ErrUnexpectedEOF
		} else if err != nil {
			return 0, err
		}
		convertX86(block, r.offset, -1)
		r.unread, r.left, r.offset = block, r.left-int64(len(block)), r.offset+filterBlock
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
