//go:build unix

package tempdir

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX) }

func unlocked(marker string) bool {
	file, err := os.Open(marker)
	if err != nil {
		return false
	}
	defer file.Close()
	if unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil {
		return false
	}
	info, err := file.Stat() // its process may have kept the directory just now
	return err == nil && info.Size() > 0
}

// ours keeps root from sweeping other users' directories.
func ours(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
