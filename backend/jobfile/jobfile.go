// Package jobfile reads the YAML file that describes a job of several blocks.
//
// [Read] takes the file alone, [File.Check] looks for what it names, and
// [File.Build] builds its programs, giving the spec to submit.
//
// It is not a stable API, and may change in any release.
package jobfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/oddci/oddci/backend"
	"github.com/oddci/oddci/backend/dag"
	"github.com/oddci/oddci/backend/serendipity"
	"github.com/oddci/oddci/box"
	"github.com/oddci/oddci/internal/textfile"
	"github.com/oddci/oddci/internal/yamltext"
)

const maxFileBytes = 4 << 20

// File is a job file whose keys, values and graph are in order.
type File struct {
	// Spec lacks programs, common data and input files. A caller may change its
	// other fields, such as the size and the plugins, before [File.Build].
	Spec  backend.JobSpec
	Graph *dag.Graph

	path        string
	remote      bool           // its paths are another machine's, and must not be looked at here
	sources     []sources      // by block
	pluginLines map[string]int // by name
}

// sources is where a block stands in the file, and the paths that it names.
type sources struct {
	line            int
	after           []scalar
	image, inputs   []scalar
	with, roots     []scalar
	hidden          bool
	data, pre, post scalar
}

// scalar is a value of the file with its line, which is 0 if it is not given.
type scalar struct {
	text string
	line int
}

// Error is a fault that the user can fix, in the job file or in what it names.
type Error struct {
	Path string
	Line int // 0 for the file as a whole
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func (f *File) errorf(line int, format string, args ...any) error {
	return &Error{f.path, line, fmt.Errorf(format, args...)}
}

// Read reads the job file at path, or stdin for "-". Its errors are [*Error].
func Read(path string) (*File, error) {
	if path == "-" {
		return Parse(os.Stdin, path)
	}
	content, err := os.Open(path)
	if err != nil {
		return nil, &Error{Path: path, Err: errors.Unwrap(err)}
	}
	defer content.Close()
	return Parse(content, path)
}

// Parse reads a job file whose paths are relative to the directory of path.
func Parse(content io.Reader, path string) (*File, error) { return parse(content, &File{path: path}) }

func parse(content io.Reader, f *File) (*File, error) {
	f.pluginLines = map[string]int{}
	f.Spec.Plugins = map[string]backend.Settings{serendipity.PlannerName: nil}
	root, err := f.decode(content)
	if err != nil {
		return nil, err
	}
	if err := f.readJob(root); err != nil {
		return nil, err
	}
	if f.Spec.Name == "" && f.path != "-" {
		f.Spec.Name = strings.TrimSuffix(filepath.Base(f.path), filepath.Ext(f.path))
	}
	if err := f.validate(); err != nil {
		return nil, err
	}
	return f, nil
}

// HasTasks reports whether a block, by its index, names an image.
func (f *File) HasTasks(block int) bool { return len(f.sources[block].image) > 0 }

var yamlFault = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

func (f *File) decode(content io.Reader) (*yaml.Node, error) {
	text, err := io.ReadAll(io.LimitReader(textfile.NewReader(content), maxFileBytes+1))
	if err != nil {
		return nil, &Error{Path: f.path, Err: err}
	}
	if len(text) > maxFileBytes {
		return nil, f.errorf(0, "a job file is at most %d MiB: name the job file here, and the input inside it", maxFileBytes>>20)
	}
	root := &yaml.Node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, f.explainSyntax(text, err)
		case yamltext.IsNull(document.Content[0]):
		case !root.IsZero():
			return nil, f.errorf(document.Line, "a second job starts here: give each job a file of its own")
		default:
			root = document.Content[0]
		}
	}
}

func (f *File) explainSyntax(text []byte, err error) error {
	parts := yamlFault.FindStringSubmatch(err.Error())
	if parts == nil {
		return &Error{Path: f.path, Err: err}
	}
	line, _ := strconv.Atoi(parts[1])
	if strings.Contains(parts[2], "UTF-8") || strings.Contains(parts[2], "control characters") {
		if at := bytes.IndexRune(text, utf8.RuneError); at >= 0 {
			line = 1 + bytes.Count(text[:at], []byte("\n"))
		}
		return f.errorf(line, "this is not UTF-8 text (%s): save the file as UTF-8", parts[2])
	}
	return f.errorf(line, "this is not valid YAML (%s): use plain spaces, not tabs, and quote values that hold : # [ or {", parts[2])
}

// validate holds the job to the backend's rules, and finds the line at fault.
func (f *File) validate() (err error) {
	numbers := map[string]int{}
	for i := range f.Spec.Blocks {
		numbers[f.Spec.Blocks[i].Name] = i
	}
	for _, block := range f.sources {
		for _, parent := range block.after {
			if _, known := numbers[parent.text]; !known {
				return f.errorf(parent.line, "no block is called %.80q: want names of blocks, as in after: [first, second]", parent.text)
			}
		}
	}
	if f.Graph, err = dag.Of(&f.Spec); err != nil {
		cycle, _ := errors.AsType[*backend.SpecError](err)
		return &Error{f.path, f.sources[numbers[cycle.Block]].after[0].line, err}
	}
	return f.locate(f.withPlaceholders().Validate())
}

// locate adds the line of the block that a spec's error is about.
func (f *File) locate(err error) error {
	fault, ok := errors.AsType[*backend.SpecError](err)
	if !ok {
		return err
	}
	for i := range f.Spec.Blocks {
		if f.Spec.Blocks[i].Name == fault.Block {
			return &Error{f.path, f.sources[i].line, err}
		}
	}
	return &Error{Path: f.path, Err: err}
}

// withPlaceholders returns the spec with a placeholder for each digest that its rules look at.
func (f *File) withPlaceholders() *backend.JobSpec {
	spec := f.Spec
	spec.Blocks, spec.Plugins = slices.Clone(spec.Blocks), maps.Clone(spec.Plugins)
	placeholder := box.Digest{1}
	for i, source := range f.sources {
		block := &spec.Blocks[i]
		inputs := slices.Clone(block.OwnInputs())
		for _, named := range source.inputs {
			input := backend.Input{Name: asName(named.text), File: placeholder}
			if f.isDirectory(named) {
				input.File, input.Directory = box.Digest{}, placeholder
			}
			inputs = append(inputs, input)
		}
		block.SetInputs(inputs...)
		if f.lacksInput(i) {
			block.Input.File = placeholder
		}
		if source.pre.line > 0 {
			block.Pre.Program = placeholder
		}
	}
	return &spec
}

func (f *File) isDirectory(named scalar) bool {
	if f.remote {
		return false
	}
	info, err := os.Stat(f.resolve(named))
	return err == nil && info.IsDir()
}

func (f *File) lacksInput(block int) bool {
	return len(f.sources[block].inputs) == 0 && len(f.Spec.Blocks[block].OwnInputs()) == 0 && len(f.Spec.Blocks[block].After)+len(f.Spec.Blocks[block].Params) == 0
}
