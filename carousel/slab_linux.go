package carousel

import "golang.org/x/sys/unix"

// withHugePages asks for huge pages behind a large allocation, which starts on a page.
func withHugePages(b []byte) []byte {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // a refusal only costs time
	return b
}
