package dve

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// checkpointCopyRate spaces the copies of a checkpoint that keeps changing, in bytes a second.
	checkpointCopyRate = 4 << 20
	// coarsestFileTime is how long after one write another can leave a file's time the same.
	coarsestFileTime = 2 * time.Second
)

// checkpointWatch sends the pool a native task's checkpoint when no process has it open for writing.
// A read lease tells that, and holds up new writers while the file is copied.
//
// Death closes a file too, so a copy counts only if the task still runs after it, or has exited by itself.
type checkpointWatch struct {
	path    string
	toPool  *link
	running func() bool

	mu     sync.Mutex
	timer  *time.Timer
	ended  bool
	copied os.FileInfo // nil if the file may have changed since without showing it
}

func (l *launcher) watchCheckpoint(toPool *link, running func() bool) *checkpointWatch {
	w := &checkpointWatch{path: checkpointPath(l.TaskDir), toPool: toPool, running: running}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(sampleInterval, w.tick)
	return w
}

func (w *checkpointWatch) tick() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ended {
		return
	}
	content := w.copy(false)
	if content != nil && w.running() {
		w.toPool.sendCheckpoint(content)
	} else if content != nil {
		w.copied = nil
	}
	w.timer.Reset(sampleInterval + time.Duration(len(content))*time.Second/checkpointCopyRate)
}

// end comes before the rest of the task's processes are killed.
func (w *checkpointWatch) end(status unix.WaitStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ended = true
	w.timer.Stop()
	const childKilled = 128 // a shell adds the signal to this
	if status.ExitStatus() <= 0 || status.ExitStatus() > childKilled {
		return
	}
	copied := make(chan []byte)
	go func() { copied <- w.copy(true) }() // this thread is under the tasks' filter, which allows no lease
	if content := <-copied; content != nil {
		w.toPool.sendCheckpoint(content)
	}
}

// copy returns nothing for a file that is unchanged or open for writing. On a file system without
// leases it waits for the task's exit.
func (w *checkpointWatch) copy(exited bool) []byte {
	info, err := os.Lstat(w.path)
	if err != nil || !info.Mode().IsRegular() || os.SameFile(info, w.copied) && info.ModTime().Equal(w.copied.ModTime()) {
		return nil
	}
	descriptor, err := unix.Open(w.path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	file := os.NewFile(uintptr(descriptor), w.path)
	defer file.Close()
	// A writer has the kernel signal the lease's holder. SIGIO would end the launcher, and SIGURG does nothing.
	_, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETSIG, int(unix.SIGURG))
	if err == nil {
		_, err = unix.FcntlInt(uintptr(descriptor), unix.F_SETLEASE, unix.F_RDLCK)
	}
	if errors.Is(err, unix.EAGAIN) || err != nil && !exited {
		return nil
	}
	w.copied = nil
	if time.Since(info.ModTime()) > coarsestFileTime {
		w.copied = info
	}
	return readCheckpoint(file)
}
