package dve

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// sampleProcess measures a process that runs task after task. Its memory is the resident pages that belong to no file.
func sampleProcess(pid int) sample {
	pages := strings.Fields(readText(fmt.Sprintf("/proc/%d/statm", pid)))
	return sample{cpuTime: processCPUTime(pid), memory: (numberAt(pages, 1) - numberAt(pages, 2)) * int64(os.Getpagesize())}
}

func processCPUTime(pid int) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|2), &used) // the clock that clock_getcpuclockid gives
	return time.Duration(used.Nano())
}

// readText returns nothing for a process that has ended.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// sumBytes adds up the lines of a file in /proc that read "name: 12 kB".
func sumBytes(text, name string) (total int64) {
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			total += numberAt(strings.Fields(value), 0) << 10
		}
	}
	return total
}

func numberAt(fields []string, i int) (number int64) {
	if i < len(fields) {
		number, _ = strconv.ParseInt(fields[i], 10, 64)
	}
	return number
}
