//go:build unix && !linux

package diskusage

import "golang.org/x/sys/unix"

// Of returns the bytes that are free to an ordinary user, and the file system's size.
func Of(dir string) (free, size int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), int64(stat.Blocks) * int64(stat.Bsize), err
}
