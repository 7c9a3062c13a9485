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
// Names that begin with a dot are left out: see [Filter].
func LoadDir(dir string) ([]File, error) { return Filter{}.LoadDir(dir) }

// LoadDir reads what the filter leaves of a directory.
func (f Filter) LoadDir(dir string) ([]File, error) {
	if err := f.Validate(); err != nil {
		return nil, err
	}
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
	files, err := f.listDir(root, "", []fs.FileInfo{info})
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

func (f Filter) listDir(root, dir string, ancestors []fs.FileInfo) ([]File, error) {
	entries, err := os.ReadDir(filepath.Join(root, filepath.FromSlash(dir)))
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return f.Omits(path.Join(dir, entry.Name())) })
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
		below, err := f.listDir(root, name, append(ancestors, info))
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}
