package dve

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxThreads bounds what a task's processes cost the kernel. More count as too much memory.
	maxThreads = 1024
	// What the kernel holds for a full pipe, and for one end of a socket pair.
	pipeMemory, socketMemory = 64 << 10, 256 << 10

	clockTick = 10 * time.Millisecond // the unit of times in /proc
)

// treeSampler measures all the processes of a task together.
type treeSampler struct {
	*launcher
	first       int // the process that the launcher forked
	memoryLimit int64
}

type process struct {
	pid, parent, threads int
	childrenCPU          time.Duration // of those that it has waited for
	dir, status          string        // in /proc, of a thread that still runs
}

func (t *treeSampler) sample() sample {
	// A process that ends meanwhile is missed once, and not counted twice.
	s := sample{cpuTime: time.Duration(t.reapedCPU.Load())}
	processes, threads := t.processes(), 0
	for _, p := range processes {
		s.cpuTime += processCPUTime(p.pid) + p.childrenCPU
		threads += p.threads
	}
	if threads > maxThreads {
		s.tooManyThreads = true
		return s
	}
	held := t.heldFiles(processes)
	s.temp = t.diskUsage() + sum(held.unlinked)
	files := s.temp
	if !t.filesInMemory {
		files = t.sharedMemory()
	}
	s.memory = t.memory(processes, sum(held.pipes)+t.sockets(held)*socketMemory+files)
	return s
}

func (t *treeSampler) proc() string {
	if t.Confinement.has(unix.CLONE_NEWPID) {
		return t.root + "/proc"
	}
	return "/proc"
}

// statFields returns those of a process's stat file, from the state on.
func statFields(process string) []string {
	stat := readText(process + "/stat")
	return strings.Fields(stat[strings.LastIndex(stat, ")")+1:])
}

// firstRuns reports whether the first process has not begun to end.
func (t *treeSampler) firstRuns() bool {
	const exiting = 4 // PF_EXITING
	fields := statFields(t.proc() + "/" + strconv.Itoa(t.first))
	return len(fields) > 0 && numberAt(fields, 6)&exiting == 0
}

func (t *treeSampler) processes() (found []process) {
	proc, names := t.proc(), []string{strconv.Itoa(t.first)}
	if t.Confinement.OwnRoot {
		names = namesIn(proc)
	}
	for _, name := range names {
		pid, err := strconv.Atoi(name)
		if err != nil || pid == 1 {
			continue
		}
		fields := statFields(proc + "/" + name)
		if len(fields) == 0 || t.Confinement.usesGroup() && numberAt(fields, 2) != int64(t.first) {
			continue
		}
		p := process{
			pid: pid, parent: int(numberAt(fields, 1)), threads: max(int(numberAt(fields, 17)), 1),
			childrenCPU: time.Duration(numberAt(fields, 13)+numberAt(fields, 14)) * clockTick,
		}
		p.dir, p.status = runningThread(proc + "/" + name)
		found = append(found, p)
	}
	return found
}

// runningThread looks past the first thread, which shows nothing once it has ended.
func runningThread(process string) (dir, status string) {
	status = readText(process + "/status")
	if strings.Contains(status, "\nVmRSS:") {
		return process, status
	}
	for _, thread := range namesIn(process + "/task") {
		dir = process + "/task/" + thread
		status = readText(dir + "/status")
		if strings.Contains(status, "\nVmRSS:") {
			return dir, status
		}
	}
	return process, ""
}

// memory adds the resident memory of processes to what the task has outside them.
func (t *treeSampler) memory(processes []process, outside int64) int64 {
	var largest int64
	total := outside
	for _, p := range processes {
		largest = max(largest, sumBytes(p.status, "VmHWM"))
		total += sumBytes(p.status, "VmRSS") - sumBytes(p.status, "RssShmem")
	}
	if total > t.memoryLimit && len(processes) > 1 {
		// That sum counts shared pages many times. The exact one is slow to take.
		total = outside
		for _, p := range processes {
			total += p.proportionalMemory()
		}
	}
	return max(largest, total)
}

func (p process) proportionalMemory() int64 {
	const sameMemory = 1 // KCMP_VM
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(p.pid), uintptr(p.parent), sameMemory, 0, 0, 0)
	if errno == 0 && order == 0 { // between vfork and exec
		return 0
	}
	for _, name := range []string{"/smaps_rollup", "/smaps"} {
		if text := readText(p.dir + name); text != "" {
			return sumBytes(text, "Pss") - sumBytes(text, "Pss_Shmem")
		}
	}
	return sumBytes(readText(p.dir+"/status"), "VmRSS")
}

// diskUsage returns the bytes in all the directories that a task can write to.
func (l *launcher) diskUsage() int64 {
	return l.sharedMemory() + writtenSize(l.TaskDir)
}

// sharedMemory returns the bytes in /dev/shm, deleted files included.
func (l *launcher) sharedMemory() int64 {
	var shm unix.Statfs_t
	if l.root == "" || unix.Statfs(l.root+"/dev/shm", &shm) != nil {
		return 0
	}
	return int64((shm.Blocks-shm.Bfree)*uint64(shm.Bsize) + entryCost*(max(shm.Files-shm.Ffree, 1)-1))
}

// heldFiles are the sizes of what processes hold and no directory lists, by inode.
type heldFiles struct{ unlinked, pipes, sockets map[uint64]int64 }

// heldFiles counts a deleted file that is only mapped as the largest that a file can be,
// since it has no size to read.
func (l *launcher) heldFiles(processes []process) heldFiles {
	held := heldFiles{map[uint64]int64{}, map[uint64]int64{}, map[uint64]int64{}}
	var shm unix.Stat_t // which sharedMemory has counted
	if l.root != "" {
		_ = unix.Stat(l.root+"/dev/shm", &shm)
	}
	shmDevice := fmt.Sprintf("%02x:%02x", unix.Major(widen(shm.Dev)), unix.Minor(widen(shm.Dev)))
	for _, p := range processes {
		for line := range strings.Lines(readText(p.dir + "/maps")) {
			if !strings.HasSuffix(line, " (deleted)\n") {
				continue
			}
			if fields := strings.Fields(line); fields[3] != shmDevice {
				held.unlinked[uint64(numberAt(fields, 4))] = l.TempSize
			}
		}
	}
	for _, p := range processes {
		for _, descriptor := range namesIn(p.dir + "/fd") {
			var file unix.Stat_t
			if unix.Stat(p.dir+"/fd/"+descriptor, &file) == nil && file.Dev != shm.Dev {
				held.add(&file)
			}
		}
	}
	return held
}

// sockets counts the task's, with the connections that wait to be accepted and so have no descriptor.
func (l *launcher) sockets(held heldFiles) int64 {
	count := len(held.sockets)
	if count > 0 && l.Confinement.has(unix.CLONE_NEWNET) {
		count = max(count, strings.Count(readText("/proc/self/net/unix"), "\n")-1)
	}
	return int64(count)
}

// widen converts a device number, whose type follows the architecture.
func widen[T uint32 | uint64](number T) uint64 { return uint64(number) }

func (h heldFiles) add(file *unix.Stat_t) {
	switch kind := file.Mode & unix.S_IFMT; {
	case kind == unix.S_IFIFO:
		h.pipes[file.Ino] = pipeMemory
	case kind == unix.S_IFSOCK:
		h.sockets[file.Ino] = socketMemory
	case file.Nlink == 0:
		h.unlinked[file.Ino] = file.Size
	}
}

func sum(sizes map[uint64]int64) (total int64) {
	for _, size := range sizes {
		total += size
	}
	return total
}
