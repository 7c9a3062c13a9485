package dve

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// entryCost is what a file or directory counts for besides its bytes, so that a
// bound on size also bounds their number.
const entryCost = 4096

// treeSize returns the bytes beneath dir. Files may come and go meanwhile. What
// is too deep to reach, or unreadable, could hide anything and counts as huge.
func treeSize(dir string) (size int64) {
	const huge = 1 << 60
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		switch {
		case errors.Is(err, fs.ErrNotExist), path == dir:
		case err != nil:
			size = huge
			return fs.SkipAll
		case info.IsDir():
			size += entryCost
		default:
			size += entryCost + info.Size()
		}
		return nil
	})
	return size
}

// namesIn lists a directory, as far as it can be read.
func namesIn(dir string) []string {
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(0)
	return names
}
