//go:build unix && !linux

package diskspace

import "golang.org/x/sys/unix"

// usage returns the bytes that are free to an ordinary user, and the file system's size.
func usage(dir string) (free, size int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), int64(stat.Blocks) * int64(stat.Bsize), err
}
