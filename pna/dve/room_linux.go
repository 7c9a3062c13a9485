package dve

import "golang.org/x/sys/unix"

// lacksRoom reports whether the disk of dir is known to take less than size bytes, or no further file.
func lacksRoom(dir string, size uint64) bool {
	var disk unix.Statfs_t
	if unix.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return false
	}
	return disk.Bavail*uint64(disk.Bsize) < size || disk.Files > 0 && disk.Ffree == 0 || disk.Flags&unix.ST_RDONLY != 0
}
