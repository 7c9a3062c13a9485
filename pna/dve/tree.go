package dve

import (
	"io/fs"
	"os"
	"path/filepath"
)

// entryCost is what a file or directory counts for besides its bytes, so that a
// bound on size also bounds their number.
const entryCost = 4096

// treeSize returns the bytes beneath dir. Files may come and go meanwhile.
func treeSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != dir {
			size += entryCost
			if info, err := entry.Info(); err == nil && !info.IsDir() {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// removeTree also removes directories that a guest made unreadable.
func removeTree(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
