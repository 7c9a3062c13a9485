package jobcmd

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/cmd/internal/cliutil"
)

// The roles of what a command reads.
const (
	inputRole   = "the input"
	dataRole    = "the common data"
	programRole = "the program"
	jobFileRole = "the job file"
)

// usedPath is a file or directory that a command reads, or - for stdin.
type usedPath struct{ path, role string }

// writtenPath is a file or directory that a flag has a command write, or - for stdout.
type writtenPath struct{ path, flag string }

func usedPaths(role string, paths ...string) (used []usedPath) {
	for _, path := range paths {
		if path != "" {
			used = append(used, usedPath{path, role})
		}
	}
	return used
}

// settingsPaths lists the files that set a command up.
func settingsPaths(cmd *cobra.Command) (used []usedPath) {
	for _, name := range []string{"config", "boxes", "server-ca"} {
		if flag := cmd.Flag(name); flag != nil {
			used = append(used, usedPaths("the file of --"+name, flag.Value.String())...)
		}
	}
	return used
}

// storedPaths lists the inputs of a job at a station by their names, which are
// their paths if it was submitted from here.
func storedPaths(spec *backend.JobSpec) (used []usedPath) {
	for i := range spec.Blocks {
		for _, input := range spec.Blocks[i].OwnInputs() {
			// A name such as . or .. exists everywhere, and so says nothing.
			if input.Range == nil && strings.Trim(input.Name, "./") != "" {
				used = append(used, usedPath{input.Name, inputRole})
			}
		}
	}
	return used
}

// checkOverlap refuses an output that would replace something that is read, or that the
// next run would read. It compares files and not names, so it sees through links.
func checkOverlap(outputs []writtenPath, reads []usedPath) error {
	for _, output := range outputs {
		place := locate(output.path)
		for _, used := range reads {
			switch place.meets(used) {
			case sameFile:
				return cliutil.Usagef("%s would overwrite %s %s: choose another name", output.flag, used.role, used.path)
			case inDirectory:
				return cliutil.Usagef("%s would write into %s %s, and the next run would read that too: choose a place outside it", output.flag, used.role, used.path)
			case apart:
			}
		}
	}
	return nil
}

type overlap int

const (
	apart overlap = iota
	sameFile
	inDirectory
)

// location is where a path leads.
type location struct {
	file   fs.FileInfo // nil unless a regular file is there
	parent fs.FileInfo // the nearest directory above it that exists
	below  string      // the path from there
}

func locate(path string) (l location) {
	info, err := stat(path, os.Stdout)
	if err == nil && info.Mode().IsRegular() {
		l.file = info
	}
	if path == "-" || err == nil && !info.IsDir() && l.file == nil { // a device or a pipe holds no file
		return l
	}
	for range 40 { // a write follows links, even to a file that is not there yet
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	// Split, unlike Dir, leaves a .. after a link for the system to follow.
	for dir := path; l.parent == nil && dir != ""; {
		var name string
		dir, name = filepath.Split(strings.TrimRight(filepath.ToSlash(dir), "/"))
		l.below = filepath.ToSlash(filepath.Join(name, l.below))
		l.parent, _ = os.Stat(dir + ".")
	}
	return l
}

func stat(path string, dash *os.File) (fs.FileInfo, error) {
	if path == "-" {
		return dash.Stat()
	}
	return os.Stat(path)
}

func (l location) meets(used usedPath) overlap {
	info, err := stat(used.path, os.Stdin)
	if at := strings.LastIndexByte(used.path, '@'); err != nil && at > 0 && used.role == programRole { // DIR@arm64
		used.path = used.path[:at]
		info, err = os.Stat(used.path)
	}
	switch {
	case err != nil:
		return apart
	case !info.IsDir() && os.SameFile(info, l.file):
		return sameFile
	case !info.IsDir():
		return apart
	case used.role == programRole && l.file == nil:
		return apart
	}
	return l.search(used.path, used.role, []fs.FileInfo{info})
}

// search looks through a directory as packing it would. Of a Go package only the sources count.
func (l location) search(dir, role string, above []fs.FileInfo) overlap {
	skips := func(name string) bool { return role != dataRole && backend.Hidden(name) }
	if role != programRole && os.SameFile(above[len(above)-1], l.parent) && !skips(l.below) && l.file == nil {
		return inDirectory
	}
	entries, _ := os.ReadDir(dir) // packing reports what cannot be read
	for _, entry := range entries {
		if skips(entry.Name()) || role == programRole && !entry.IsDir() && !isGoSource(entry.Name()) {
			continue
		}
		path := dir + string(filepath.Separator) + entry.Name()
		info, err := os.Stat(path)
		switch {
		case err != nil:
		case os.SameFile(info, l.file):
			return sameFile
		case info.IsDir() && !slices.ContainsFunc(above, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
			if found := l.search(path, role, append(above, info)); found != apart {
				return found
			}
		}
	}
	return apart
}

func isGoSource(name string) bool {
	return name == "go.mod" || name == "go.sum" || slices.Contains([]string{".go", ".s"}, filepath.Ext(name))
}
