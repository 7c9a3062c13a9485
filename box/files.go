package box

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"
)

// Limits on the output files of one task.
const (
	MaxFiles    = 10_000
	MaxFileName = 1024 // bytes of a path
)

const (
	maxNamePart    = 255
	fileHeaderSize = 6
)

// File is one of a task's output files.
type File struct {
	Name    string // relative, with slashes
	Content []byte
}

// PackedSize is what a file adds to an archive besides its content.
func PackedSize(name string) int64 { return fileHeaderSize + int64(len(name)) }

// PackFiles returns the archive of a task's output files. The same names and contents
// always give the same bytes, so replicas agree. No files give no bytes.
//
//	{name_size:16 content_size:32 name content}…   big-endian, in the byte order of the names
func PackFiles(files []File) ([]byte, error) {
	files = slices.SortedFunc(slices.Values(files), func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	var size int64
	for _, f := range files {
		size += PackedSize(f.Name) + int64(len(f.Content))
	}
	if size > MaxPayload {
		return nil, fmt.Errorf("the output files are over %d MiB", MaxPayload>>20)
	}
	archive := slices.Grow([]byte(nil), int(size))
	for _, f := range files {
		archive = binary.BigEndian.AppendUint16(archive, uint16(len(f.Name)))
		archive = binary.BigEndian.AppendUint32(archive, uint32(len(f.Content)))
		archive = append(append(archive, f.Name...), f.Content...)
	}
	return archive, nil
}

// UnpackFiles accepts only what [PackFiles] writes, so no name leaves its folder or clashes with
// another, whoever made the archive. The contents share its memory.
func UnpackFiles(archive []byte) (files []File, err error) {
	malformed := errors.New("the archive of output files is malformed")
	if len(archive) > MaxPayload {
		return nil, malformed
	}
	for len(archive) > 0 && len(files) <= MaxFiles {
		if len(archive) < fileHeaderSize {
			return nil, malformed
		}
		nameEnd := fileHeaderSize + int64(binary.BigEndian.Uint16(archive))
		end := nameEnd + int64(binary.BigEndian.Uint32(archive[2:]))
		if end > int64(len(archive)) {
			return nil, malformed
		}
		files = append(files, File{string(archive[fileHeaderSize:nameEnd]), archive[nameEnd:end:end]})
		archive = archive[end:]
	}
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	return files, nil
}

func checkFiles(files []File) error {
	if len(files) > MaxFiles {
		return fmt.Errorf("there are over %d output files; put them in one archive", MaxFiles)
	}
	names := map[string]bool{}
	for i, f := range files {
		if !validFileName(f.Name) {
			return fmt.Errorf("the output file %.100q needs another name: a UTF-8 path of at most %d bytes, without backslashes or control characters", f.Name, MaxFileName)
		}
		if i > 0 && f.Name <= files[i-1].Name {
			return fmt.Errorf("the output file %.100q is repeated or out of order", f.Name)
		}
		for dir := path.Dir(f.Name); dir != "."; dir = path.Dir(dir) {
			if names[dir] {
				return fmt.Errorf("the output file %.100q is also a directory", dir)
			}
		}
		names[f.Name] = true
	}
	return nil
}

func validFileName(name string) bool {
	return len(name) <= MaxFileName && name != "." && fs.ValidPath(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }) &&
		!slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return len(part) > maxNamePart })
}
