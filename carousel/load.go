package carousel

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// LoadDir reads a directory's files and empty directories, sorted by path. It
// follows symbolic links, and resolves dir itself once, so that a link swapped
// meanwhile cannot mix two trees. What a carousel cannot carry gives a
// [*TreeError], before any file is read.
func LoadDir(dir string) ([]File, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, &TreeError{dir, "not a directory: put the file into one, and name that"}
	}
	files, err := listDir(root, "", []fs.FileInfo{info})
	if err != nil {
		return nil, err
	}
	var memory slab
	for i, file := range files {
		if !file.Dir {
			if files[i].Data, err = memory.readFile(filepath.Join(root, filepath.FromSlash(file.Path))); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func listDir(root, dir string, ancestors []fs.FileInfo) ([]File, error) {
	entries, err := os.ReadDir(filepath.Join(root, filepath.FromSlash(dir)))
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 && dir != "" {
		return []File{{Path: dir, Dir: true}}, nil
	}
	var files []File
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		info, err := os.Stat(filepath.Join(root, filepath.FromSlash(name)))
		switch {
		case errors.Is(err, fs.ErrNotExist) && entry.Type()&fs.ModeSymlink != 0:
			return nil, treeErrorf(name, "a link to nothing: repair or remove it")
		case err != nil:
			return nil, err
		case info.Mode().IsRegular() && info.Size() > MaxFileSize:
			return nil, tooLarge(name, info.Size())
		case info.Mode().IsRegular():
			files = append(files, File{Path: name})
			continue
		case !info.IsDir():
			return nil, treeErrorf(name, "a pipe, socket or device, and a carousel carries only files: remove it")
		case slices.ContainsFunc(ancestors, func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, info) }):
			return nil, treeErrorf(name, "a link to a directory above it, which makes the tree endless: remove it")
		}
		below, err := listDir(root, name, append(ancestors, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}
