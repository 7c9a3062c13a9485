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

// isInMemory reports whether dir is on a file system that keeps its files in memory.
func isInMemory(dir string) bool {
	var disk unix.Statfs_t
	return unix.Statfs(dir, &disk) == nil && (uint32(disk.Type) == unix.TMPFS_MAGIC || uint32(disk.Type) == unix.RAMFS_MAGIC)
}
