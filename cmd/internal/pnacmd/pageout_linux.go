package pnacmd

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// pageOutCode has the kernel free the pages of this executable, most of which only the start or
// a job has used. Those that an idle box needs are then read again one by one, with no read-ahead.
func pageOutCode() {
	path, _ := os.Executable()
	executable, err := os.Open(path)
	if err != nil {
		return
	}
	defer executable.Close()
	smaps, _ := os.ReadFile("/proc/self/smaps")
	for _, m := range unchangedMappings(string(smaps), path) {
		for _, advice := range []uintptr{unix.MADV_RANDOM, unix.MADV_DONTNEED} {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, m.start, m.end-m.start, advice)
		}
	}
	_ = unix.Fadvise(int(executable.Fd()), 0, 0, unix.FADV_DONTNEED)
}

type mapping struct{ start, end uintptr }

// unchangedMappings returns the read-only mappings of a file that hold nothing but its bytes.
// One that the loader has relocated has anonymous pages, which must not be dropped.
func unchangedMappings(smaps, path string) (unchanged []mapping) {
	var current mapping
	var eligible bool
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			eligible = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+path+"\n")
		case eligible && fields[0] == "Anonymous:" && fields[1] == "0":
			unchanged = append(unchanged, current)
		}
	}
	return unchanged
}
