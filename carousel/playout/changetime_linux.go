package playout

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime also moves when a copy keeps the size and restores the modification time.
func changeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}
