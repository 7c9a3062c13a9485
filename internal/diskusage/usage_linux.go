package diskusage

import "golang.org/x/sys/unix"

// Of returns the bytes that are free to an ordinary user, and the file system's size.
func Of(dir string) (free, size int64, err error) {
	var stat unix.Statfs_t
	err = unix.Statfs(dir, &stat)
	block := uint64(stat.Frsize) // on some mounts Bsize is only the best size of a write
	return int64(stat.Bavail * block), int64(stat.Blocks * block), err
}
