package tempdir

import (
	"io/fs"
	"os"
)

// lock has nothing to do: Windows does not remove a file that is open.
func lock(*os.File) error { return nil }

func unlocked(marker string) bool { return os.Remove(marker) == nil }

// ours has nothing to check: each user has a temporary directory of their own.
func ours(fs.FileInfo) bool { return true }
