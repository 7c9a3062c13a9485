package dve

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/tempdir"
)

const (
	// taskDirName is where a task with a root of its own, WASI or native, sees its [taskDir].
	taskDirName = ".task"
	inputName   = "input"
	tempName    = "tmp"
	outName     = "out"
	// The checkpoint has a directory, so that a task can write beside it and rename.
	checkpointDirName, checkpointName = "checkpoint", "state"

	writableMode = fs.ModeSticky | 0o777
)

// writableDirs are the directories in a [taskDir] that a task may write to. They share one
// limit on size. Whatever reads them must not follow their links.
var writableDirs = []string{tempName, outName, checkpointDirName}

func checkpointPath(taskDir string) string {
	return filepath.Join(taskDir, checkpointDirName, checkpointName)
}

// writtenSize returns the bytes in the writableDirs.
func writtenSize(taskDir string) (size int64) {
	for _, dir := range writableDirs {
		size += treeSize(filepath.Join(taskDir, dir))
	}
	return size
}

// taskDir holds the files of one task after another: its input, and the writableDirs.
type taskDir struct {
	path     string
	written  bool     // a task may have left files
	inMemory bool     // its files take the box's memory
	mounts   []string // names in $TMPDIR that are mount points
}

func makeTaskDir(path string) (*taskDir, error) {
	err := errors.Join(tempdir.RemoveTree(path), os.MkdirAll(filepath.Dir(path), 0o700), makeDir(path, dirMode))
	for _, dir := range writableDirs {
		err = errors.Join(err, makeDir(filepath.Join(path, dir), writableMode))
	}
	return &taskDir{path: path, inMemory: isInMemory(path)}, err
}

func (d *taskDir) exists() bool { return d != nil && isDir(filepath.Join(d.path, tempName)) }

// spool writes the input to the file that {} names, and opens that for reading.
func (d *taskDir) spool(input io.Reader) (*os.File, error) {
	file, err := os.Create(filepath.Join(d.path, inputName))
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, input)
	if err := errors.Join(err, file.Chmod(fileMode), file.Close()); err != nil {
		return nil, fmt.Errorf("write the task's input to a file: %w", err)
	}
	return os.Open(file.Name())
}

// restore writes the checkpoint that a task starts with, if there is one.
func (d *taskDir) restore(checkpoint box.Checkpoint) error {
	if checkpoint.Save == nil || len(checkpoint.Last) == 0 {
		return nil
	}
	d.written = true
	return os.WriteFile(checkpointPath(d.path), checkpoint.Last, 0o600)
}

// memory returns how much of the box's memory a task's files take.
func (d *taskDir) memory() int64 {
	if !d.inMemory || !d.written {
		return 0
	}
	return writtenSize(d.path)
}

// empty removes what a task has left.
func (d *taskDir) empty() (err error) {
	if !d.written {
		return nil
	}
	for _, dir := range writableDirs {
		var keep []string
		if dir == tempName {
			keep = d.mounts
		}
		err = errors.Join(err, emptyDir(filepath.Join(d.path, dir), keep))
	}
	d.written = err != nil
	return err
}

// emptyDir leaves the directory itself, which may be mounted, with its first mode and a fixed time.
func emptyDir(dir string, keep []string) error {
	epoch := time.Unix(clockEpoch, 0)
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if info.Mode() != fs.ModeDir|writableMode {
		err = os.Chmod(dir, writableMode)
	}
	entries, listErr := os.ReadDir(dir)
	for _, entry := range entries {
		if !slices.Contains(keep, entry.Name()) {
			err = errors.Join(err, tempdir.RemoveTree(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, listErr, os.Chtimes(dir, epoch, epoch))
}

// ownVariables are those that the sandbox sets, for a task that sees its taskDir at that path.
func ownVariables(workDir, taskDir string, task box.Task) []string {
	own := []string{"PWD=" + workDir, "TMPDIR=" + taskDir + "/" + tempName, "ODDCI_SEED=" + strconv.FormatUint(uint64(task.Seed.Short()), 10)}
	if task.KeepFiles {
		own = append(own, "ODDCI_OUT="+taskDir+"/"+outName)
	}
	if task.Checkpoint.Save != nil {
		own = append(own, "ODDCI_CHECKPOINT="+taskDir+"/"+checkpointDirName+"/"+checkpointName)
	}
	return own
}
