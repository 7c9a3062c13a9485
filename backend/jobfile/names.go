package jobfile

import (
	"path/filepath"
	"strings"

	"github.com/oddci/oddci/backend"
)

// Names returns what the file calls the programs and the data of the spec that it built.
func (f *File) Names(built *backend.JobSpec) (names backend.Names) {
	for i, source := range f.sources {
		block := &built.Blocks[i]
		var programs []string
		for _, named := range source.image {
			programs = append(programs, BaseName(f.resolve(named)))
		}
		names.AddImage(block.Image, strings.Join(programs, ", "), BaseName(f.resolve(source.data)))
		names.Add(block.Pre.Program, BaseName(f.resolve(source.pre)))
		names.Add(block.Post.Program, BaseName(f.resolve(source.post)))
	}
	return names
}

// BaseName returns the name of a file or a directory, also for a path such as ".".
func BaseName(path string) string {
	if path == "" {
		return ""
	}
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.Base(path)
}
