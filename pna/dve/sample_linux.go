package dve

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// maxThreads bounds what a native task costs the kernel. More count as too much memory.
const maxThreads = 1024

// sampleProcess measures a process that runs task after task.
func sampleProcess(pid int) sample {
	return sample{cpuTime: processCPUTime(pid), memory: statusBytes(fmt.Sprintf("/proc/%d", pid), "VmRSS")}
}

// sampleGuest measures a native task, whose $TMPDIR is temp.
func sampleGuest(pid int, temp string, tempSize int64) sample {
	s := sample{cpuTime: processCPUTime(pid), temp: treeSize(temp)}
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid))
	if len(threads) > maxThreads {
		s.crowded = true
		return s
	}
	for _, thread := range threads { // the first may have ended, and then shows nothing
		if s.memory = statusBytes(thread, "VmHWM"); s.memory > 0 {
			s.temp += unlinkedSize(thread, tempSize)
			break
		}
	}
	return s
}

func processCPUTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used) // the clock that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

func statusBytes(proc, field string) int64 {
	status, _ := os.ReadFile(proc + "/status")
	_, value, _ := strings.Cut(string(status), "\n"+field+":")
	var kibibytes int64
	_, _ = fmt.Sscan(value, &kibibytes)
	return kibibytes << 10
}

// unlinkedSize returns the bytes in files that have no name any more, but that a
// process holds. One that is only mapped has no size to read, and counts as the
// largest that a file can be.
func unlinkedSize(proc string, largest int64) (total int64) {
	sizes := map[string]int64{} // by inode
	mappings, _ := os.ReadFile(proc + "/maps")
	for line := range strings.Lines(string(mappings)) {
		if strings.HasSuffix(line, " (deleted)\n") {
			sizes[strings.Fields(line)[4]] = largest
		}
	}
	descriptors, _ := os.ReadDir(proc + "/fd")
	for _, descriptor := range descriptors {
		var stat syscall.Stat_t
		if syscall.Stat(proc+"/fd/"+descriptor.Name(), &stat) == nil && stat.Nlink == 0 {
			sizes[strconv.FormatUint(stat.Ino, 10)] = stat.Size
		}
	}
	for _, size := range sizes {
		total += size
	}
	return total
}
