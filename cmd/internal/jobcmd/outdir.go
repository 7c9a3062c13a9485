package jobcmd

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// checkOutDir makes sure, before any work is done, that the directory can be made and written to.
func checkOutDir(dir string) error {
	existing := filepath.Clean(dir)
	for {
		_, err := os.Lstat(existing)
		if !errors.Is(err, fs.ErrNotExist) || existing == filepath.Dir(existing) {
			break
		}
		existing = filepath.Dir(existing)
	}
	probe, err := os.MkdirTemp(existing, ".oddci-probe")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return cliutil.Usagef("--out-dir: cannot write in %s: %w: choose a directory that you can write to", existing, pathErr.Err)
	} else if err != nil {
		return err
	}
	return os.Remove(probe)
}

// saveFiles downloads the tasks' output files into a folder for each task.
func saveFiles(ctx context.Context, jobs backend.Jobs, status backend.JobStatus, block, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir) // no name leaves it, whatever the station sends
	if err != nil {
		return err
	}
	defer root.Close()
	archive, w := io.Pipe()
	defer archive.Close()
	options := backend.ResultOptions{Block: block, Partial: status.State != backend.Done, Files: true}
	go func() { w.CloseWithError(jobs.Results(ctx, status.ID, options, w)) }()
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = extractFile(root, header.Name, reader)
		}
		if err != nil {
			return err
		}
	}
}

func extractFile(root *os.Root, name string, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
