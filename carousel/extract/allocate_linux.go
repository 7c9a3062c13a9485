package extract

import (
	"os"

	"golang.org/x/sys/unix"
)

// allocate reserves a large file's space in one step. Otherwise ext4 accounts
// for each block as it is written, which doubles the cost of writing.
func allocate(file *os.File, size int) {
	const worthwhile = 64 << 10
	if size >= worthwhile {
		_ = unix.Fallocate(int(file.Fd()), 0, 0, int64(size)) // the write reports any lack of space
	}
}
