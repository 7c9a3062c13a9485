package store

import (
	"archive/tar"
	"bufio"
	"context"
	"io"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/internal/journal"
	"github.com/oddci/oddci/box"
)

// writeFiles writes the tasks' output files as a tar archive, as [backend.ResultOptions] describes it.
func (s *Store) writeFiles(ctx context.Context, job *journal.Job, options backend.ResultOptions, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	archive := tar.NewWriter(buffered)
	for i := range job.Spec.Blocks {
		name, folder := job.Spec.Blocks[i].Name, ""
		if options.Block != "" && options.Block != name {
			continue
		}
		if options.Block == "" && len(job.Spec.Blocks) > 1 {
			folder = folderOf(name)
		}
		if err := s.addBlockFiles(ctx, archive, job.Blocks[name], folder, options.Task); err != nil {
			return rerunHint(name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

// folderOf escapes what would make a block's name a path.
func folderOf(block string) string {
	if strings.Trim(block, ".") == "" {
		return strings.ReplaceAll(block, ".", "%2E")
	}
	if strings.ContainsAny(block, `/\%`) {
		return url.PathEscape(block)
	}
	return block
}

func (s *Store) addBlockFiles(ctx context.Context, archive *tar.Writer, c journal.Checkpoint, folder string, task int64) error {
	if c.Done && c.Progress.WithFiles == 0 {
		return nil
	}
	var found int64
	err := s.eachResult(ctx, c.Results, func(e *journal.Entry) error {
		found += e.Records
		if task != 0 && e.Task != task {
			return nil
		}
		return addTaskFiles(archive, e, path.Join(folder, strconv.FormatInt(e.Task, 10)))
	})
	if err == nil && c.Done {
		err = checkComplete(found, c.Progress.Records)
	}
	return err
}

func addTaskFiles(archive *tar.Writer, e *journal.Entry, folder string) error {
	files, err := box.UnpackFiles(e.Files())
	for _, file := range files {
		header := tar.Header{Name: folder + "/" + file.Name, Size: int64(len(file.Content)), Mode: 0o644, ModTime: e.Leased.Add(e.Elapsed)}
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
		if _, err := archive.Write(file.Content); err != nil {
			return err
		}
	}
	return err
}
